#!/usr/bin/env bash
# A login node and the nodes n1 and n2, each with its own host name, network and /dev/shm, and with
# real Slurm and sshd. It runs as the first process of new namespaces, which nothing leaves:
#   unshare --pid --fork --kill-child --mount-proc --uts --net --ipc tests/cluster.sh DIRECTORY
# With `private` after the directory, each job has its own /dev/shm too.
set -euo pipefail
[[ $$ == 1 ]] || { echo "run this in namespaces of its own" >&2; exit 1; }
state=$1
nodes=(n1 n2)
cd "$state"
export SLURM_CONF=$state/slurm.conf

mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mount -t sysfs sysfs /sys
mkdir -p /run/munge /run/sshd controller
hostname login
printf '%s\n' "127.0.0.1 localhost" "10.77.0.254 login" "10.77.0.1 n1" "10.77.0.2 n2" >hosts
mount --bind hosts /etc/hosts
ip link set lo up
ip link add name switch type bridge
ip address add 10.77.0.254/24 dev switch
ip link set switch up

ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
echo "* $(cat host_key.pub)" >known_hosts
cat >ssh_config <<END
IdentityFile $state/user_key
IdentitiesOnly yes
UserKnownHostsFile $state/known_hosts
END
mount --bind ssh_config /etc/ssh/ssh_config
cat >sshd_config <<END
HostKey $state/host_key
AuthorizedKeysFile $state/user_key.pub
StrictModes no
PidFile none
END

cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool-%n
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd-%n.log
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MailProg=/bin/true
ReturnToService=2
NodeName=n[1-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
if [[ ${2:-} == private ]]; then
    printf '%s\n' JobContainerType=job_container/tmpfs PrologFlags=Contain >>slurm.conf
    for node in "${nodes[@]}"; do
        echo "NodeName=$node AutoBasePath=true BasePath=/run/jobs-$node"
    done >job_container.conf
fi
# Named so that slurmd does not go looking for the real machine's control groups.
echo CgroupPlugin=cgroup/v1 >cgroup.conf
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --force --key-file "$state/munge.key" --log-file "$state/munged.log" \
    --seed-file "$state/munge.seed"
slurmctld

for node in "${nodes[@]}"; do
    ip netns add "$node"
    ip link add name "to-$node" type veth peer name eth0 netns "$node"
    ip link set "to-$node" master switch up
    ip -n "$node" address add "10.77.0.${node#n}/24" dev eth0
    ip -n "$node" link set eth0 up
    ip -n "$node" link set lo up
    mkdir "spool-$node"
    ip netns exec "$node" unshare --uts bash -euc "
        hostname $node
        mount -t tmpfs tmpfs /dev/shm
        /usr/sbin/sshd -f '$state/sshd_config' -E '$state/sshd-$node.log'
        slurmd -N $node"
done

until [[ $(sinfo --noheader --states=idle --format=%D) == "${#nodes[@]}" ]]; do sleep 0.2; done
echo ready
# The first process reaps the orphans, which the shell does while it waits.
sleep infinity &
wait
