//! The metrics of a job. `docs/prometheus.md` lists them for users.

use super::page::Metric;

macro_rules! metrics {
    ($($constant:ident $kind:ident $name:literal $help:literal,)*) => {
        $(pub const $constant: &Metric =
            &Metric { name: $name, kind: stringify!($kind), help: $help };)*

        #[cfg(test)]
        pub const ALL: &[&Metric] = &[$($constant),*];
    };
}

metrics! {
    INFO gauge "spc_job_info" "Always 1. The labels describe the job.",
    START gauge "spc_job_start_time_seconds" "When MPI_Init returned, in Unix time.",
    ELAPSED gauge "spc_job_elapsed_seconds" "Run time of the rank that has run the longest.",
    WORLD_SIZE gauge "spc_job_world_size" "Ranks of the job on all nodes.",
    RANKS gauge "spc_job_ranks" "Ranks seen, by state.",
    VERDICT gauge "spc_job_verdict" "1 for the verdict of spc-top why, 0 for the others.",
    STUCK gauge "spc_job_stuck" "1 in a deadlock, or if ranks wait and the job has been quiet for a minute.",
    QUIET gauge "spc_job_quiet_seconds" "Time since any running rank entered or left an MPI call.",
    CULPRIT gauge "spc_job_culprit" "1 for each of the first ranks that spc-top why blames.",
    EFFICIENCY gauge "spc_job_efficiency_ratio" "Parallel efficiency since the start.",
    LOAD_BALANCE gauge "spc_job_load_balance_ratio" "Mean over maximum useful time since the start.",
    COMMUNICATION gauge "spc_job_communication_efficiency_ratio" "Maximum useful time over elapsed time since the start.",

    RANK_TIME counter "spc_rank_seconds_total" "Time counted, summed over ranks.",
    USEFUL_TIME counter "spc_useful_seconds_total" "Time outside MPI, summed over ranks.",
    MPI_TIME counter "spc_mpi_seconds_total" "Time in MPI, summed over ranks and threads.",
    CPU_TIME counter "spc_cpu_seconds_total" "CPU time, by mode.",
    MEMORY gauge "spc_resident_memory_bytes" "Resident memory of the running ranks.",
    MESSAGES counter "spc_p2p_messages_total" "Point-to-point messages, by direction.",
    MESSAGE_BYTES counter "spc_p2p_bytes_total" "Point-to-point payload, by direction.",

    CALLS counter "spc_mpi_calls_total" "Calls of an MPI function.",
    CALL_TIME counter "spc_mpi_call_seconds_total" "Time in an MPI function, with the calls in progress.",
    SENT counter "spc_mpi_sent_bytes_total" "Bytes that an MPI function sent.",
    RECEIVED counter "spc_mpi_received_bytes_total" "Bytes that an MPI function received.",
    DURATIONS histogram "spc_mpi_call_duration_seconds" "Durations of the MPI calls that have returned.",
    SIZES histogram "spc_mpi_message_size_bytes" "Sizes of point-to-point messages.",

    SECTION_CALLS counter "spc_section_calls_total" "Passes through a section.",
    SECTION_TIME counter "spc_section_seconds_total" "Time in a section and those inside it.",
    SECTION_SELF_TIME counter "spc_section_self_seconds_total" "Time in a section, without those inside it.",
    SECTION_MPI_TIME counter "spc_section_mpi_seconds_total" "Time in MPI within a section.",
    SECTION_FLOPS counter "spc_section_flops_total" "Operations that the application declared for a section.",
    SECTION_BYTES counter "spc_section_bytes_total" "Bytes that the application declared for a section.",
    IO_CALLS counter "spc_io_calls_total" "Calls of a POSIX or stdio function.",
    IO_TIME counter "spc_io_seconds_total" "Time in a POSIX or stdio function.",
    IO_BYTES counter "spc_io_bytes_total" "Bytes that a POSIX or stdio function moved.",

    EVENTS counter "spc_events_total" "A named counter of events.",
    VOLUME counter "spc_volume_bytes_total" "A named counter of bytes.",
    TIMER counter "spc_timer_seconds_total" "A named timer.",
    LEVEL gauge "spc_level" "A named level, summed over ranks.",
    LEVEL_BYTES gauge "spc_level_bytes" "A named level of bytes, summed over ranks.",
    LEVEL_TIME gauge "spc_level_seconds" "A named level of time, summed over ranks.",
    PEAK gauge "spc_peak" "A named watermark, the highest of any rank.",
    PEAK_BYTES gauge "spc_peak_bytes" "A named watermark of bytes, the highest of any rank.",
    PEAK_TIME gauge "spc_peak_seconds" "A named watermark of time, the highest of any rank.",
}
