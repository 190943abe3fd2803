#!/bin/sh
# Prints one counter of a rank straight from its files, with no spc-top:
#
#     counter.sh /dev/shm/spc_data.n01.demo.0.xml OMPI_SPC_SEND
#
# A timer is printed as it is stored, in cycles: <freq_mhz> of them make a microsecond.
set -eu

if [ $# -ne 2 ]; then
    echo "usage: $0 DESCRIPTOR COUNTER" >&2
    exit 2
fi
descriptor=$1
name=$2

# The descriptor has one element a line, and a counter's offset follows its name.
data=$(sed -n 's|.*<filename>\(.*\)</filename>.*|\1|p' "$descriptor")
offset=$(grep -A1 -F "<name>$name</name>" "$descriptor" |
    sed -n 's|.*<value_offset[^>]*>\(.*\)</value_offset>.*|\1|p')
if [ -z "$offset" ]; then
    echo "$descriptor has no counter $name" >&2
    exit 1
fi

# The data file lies beside the descriptor.
value=$(od -A n -t d8 -j "$offset" -N 8 "$(dirname "$descriptor")/${data##*/}")
echo $((value))
