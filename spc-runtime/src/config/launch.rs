//! Which launch a process belongs to, from what its launcher left behind and with no communication.

use spc_layout::directory::names;
use spc_layout::process::Stat;

#[derive(Debug)]
pub struct Launch {
    /// The same for all ranks of this launch, on every node, and for no other.
    pub id: String,
    /// Short, for a job without a tag or a scheduler.
    pub label: String,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn scheduler_job() -> Option<String> {
    ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"].into_iter().find_map(variable)
}

/// This rank's number among those of its node, if the launcher tells.
pub fn local_rank() -> Option<u32> {
    let local = ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"];
    local.into_iter().find_map(variable)?.parse().ok()
}

pub fn is_first_on_node(rank: u32) -> bool {
    rank == 0 || local_rank() == Some(0)
}

/// For a process that has not initialised MPI: false if a launcher says that it is another rank.
pub fn may_be_rank_0() -> bool {
    let ranks = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];
    ranks.into_iter().find_map(variable).is_none_or(|rank| rank == "0")
}

impl Launch {
    pub fn find(world_size: u32) -> Self {
        let launch = Self::intel().or_else(Self::hydra).or_else(Self::pmix).or_else(Self::slurm);
        if world_size > 1 {
            return launch.unwrap_or_else(|| Self::process(std::os::unix::process::parent_id()));
        }
        // Several programs of one rank each may run in one step, or under one launcher's variables.
        let alone = Self::process(std::process::id());
        Self { label: launch.map_or(alone.label, |launch| launch.label), id: alone.id }
    }

    fn intel() -> Option<Self> {
        let launch = variable("I_MPI_HYDRA_UUID")?;
        let group = variable("HYDRA_BSTRAP_PGID").unwrap_or_default();
        Some(Self {
            id: format!("intel-{launch}-{group}"),
            label: launch.chars().take(8).collect(),
        })
    }

    /// Hydra exports no id, but it starts each node's proxy with the same address and group number.
    fn hydra() -> Option<Self> {
        variable("MPI_LOCALRANKID")?;
        let parent = std::os::unix::process::parent_id();
        let mut ancestors =
            std::iter::successors(Some(parent), |&pid| Some(Stat::of(pid)?.parent)).take(16);
        ancestors.find_map(|pid| {
            let command = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
            let option = |name| command.split('\0').skip_while(|word| *word != name).nth(1);
            let group = option("--pgid")?;
            let address = option("--control-port")?;
            let label = address.rsplit(':').next()?.to_owned();
            Some(Self { id: format!("hydra-{address}-{group}"), label })
        })
    }

    fn pmix() -> Option<Self> {
        let namespace = variable("PMIX_NAMESPACE")?;
        // Open MPI 5 names a launch `prterun-<host>-<pid>@<job>`.
        let label = namespace.rsplit('-').next()?.trim_end_matches("@1").to_owned();
        Some(Self { id: format!("pmix-{namespace}"), label })
    }

    fn slurm() -> Option<Self> {
        let label = format!("{}.{}", variable("SLURM_JOB_ID")?, variable("SLURM_STEP_ID")?);
        Some(Self { id: format!("slurm-{label}"), label })
    }

    fn process(pid: u32) -> Self {
        let start = Stat::of(pid).map_or(0, |stat| stat.start_ticks);
        Self { id: format!("process-{}-{pid}-{start}", names::host()), label: pid.to_string() }
    }
}
