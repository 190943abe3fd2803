/* The kernel maps 64 KiB of a library around each page that is touched. So code that an ordinary rank
 * never runs is set apart, where it does not become resident. The patterns match mangled names, and
 * the first match wins. A wrong one only costs memory, which `scripts/bench --only footprint` shows. */
SECTIONS
{
    .text.usual :
    {
        /* Generic code that all share, under the name of whichever crate made it first. */
        *(.text.*raw_vec* .text.*drop_in_place* .text.*4core3fmt*Display* .text.*default*Default*)
        /* The MPI wrappers: their general paths, then level `profile`. */
        *(.text.spc_cold .text.spc_hot .text.spc_warm)
        *(.text.spc_PROFILE.hot) *(.text.spc_PROFILE.warm)
    }
    .text.rare :
    {
        *(SORT_BY_NAME(.text.spc_*))
        /* Reading: configuration files, other ranks' files, and results for reports. */
        *(.text.*saphyr_parser* .text.*spc_layout*settings* .text.*spc_layout*reader*)
        *(.text.*spc_layout*snapshot* .text.*descriptor*parse* .text.*quick_xml*reader*)
        /* What a job has to ask for. */
        *(.text.*pmlib* .text.*mpi_t* .text.*open_mpi3ob1* .text.*open_mpi10algorithms*)
        *(.text.*hooks3api* .text.*record8sections* .text.*record5trace* .text.*lz4_flex*)
        *(.text.*summary* .text.*serde* .text.*zmij* .text.*flt2dec* .text.*dec2flt* .text.*3fmt5float*)
        *(.text.*config6events* .text.*strsim* .text.*crc32fast* .text.*spc_layout7results*)
        *(.text.*PostsBoth* .text.*FileAccess* .text.*btree*remove* .text.*BalancingContext*)
        /* The standard library's backtraces, and the sorts that they bring. */
        *(.text.*backtrace* .text.*gimli* .text.*addr2line* .text.*miniz_oxide* .text.*rustc_demangle*)
        *(.text.*4sort6stable*)
    }
}
INSERT BEFORE .text;

SECTIONS
{
    .rodata.rare :
    {
        *(.rodata.*dec2flt* .rodata.*flt2dec* .rodata.*crc32fast* .rodata.*saphyr_parser*)
        *(.gcc_except_table*)
    }
}
INSERT AFTER .eh_frame;
