//! The commands that start agents on other nodes.

use std::env;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::hostlist;

/// Each ssh takes a process here.
const MAX_SSH_HOSTS: usize = 4096;

/// The nodes to watch, and how to get there.
#[derive(Clone)]
pub struct Cluster {
    pub hosts: Vec<String>,
    /// The Slurm job to start a step in, by its plain number. Without one, ssh.
    pub job: Option<String>,
}

impl Cluster {
    pub fn over_ssh(list_or_file: &str) -> Result<Self> {
        let hosts = hostlist::hosts(list_or_file)?;
        ensure!(hosts.len() <= MAX_SSH_HOSTS, "--hosts takes {MAX_SSH_HOSTS} hosts; use --job");
        Ok(Self { hosts, job: None })
    }

    /// `id` may be an array task or a heterogeneous component, such as `12_3` or `12+1`.
    pub fn of_job(id: &str) -> Result<Self> {
        let is_id = id.starts_with(|c: char| c.is_ascii_digit())
            && id.chars().all(|c| c.is_ascii_digit() || c == '_' || c == '+');
        ensure!(is_id, "`{id}` is not a Slurm job id");
        let found = squeue(id)?;
        // The id of an array also lists its tasks, of which one has that id for its own.
        let own = found.iter().find(|job| job.number == id);
        let job = match (own, found.as_slice()) {
            (Some(job), _) | (None, [job]) => job,
            (None, []) => bail!("Slurm has no job {id}"),
            _ => bail!("{id} stands for {} jobs; name one, as in {id}_0", found.len()),
        };
        ensure!(job.state == "RUNNING", "job {id} is {}", job.state.to_lowercase());
        Ok(Self { hosts: hostlist::list(&job.nodes)?, job: Some(job.number.clone()) })
    }

    /// The other nodes of the allocation that this process runs in, if there are any.
    pub fn of_allocation() -> Result<Option<Self>> {
        let (Ok(job), Ok(nodes)) = (env::var("SLURM_JOB_ID"), env::var("SLURM_JOB_NODELIST"))
        else {
            return Ok(None);
        };
        let mut hosts = hostlist::list(&nodes).context("SLURM_JOB_NODELIST")?;
        let here = env::var("SLURMD_NODENAME").unwrap_or_default();
        hosts.retain(|host| *host != here);
        // As one of a step's many tasks, each would start a step of its own.
        let is_task = env::var("SLURM_STEP_NUM_TASKS").is_ok_and(|tasks| tasks != "1");
        Ok((!hosts.is_empty() && !is_task).then_some(Self { hosts, job: Some(job) }))
    }

    /// Whether Slurm says so. A controller that does not answer says nothing.
    pub(super) fn has_ended(&self) -> bool {
        let is_on = |job: &Queued| ["RUNNING", "SUSPENDED"].contains(&job.state.as_str());
        self.job.as_ref().is_some_and(|id| {
            squeue(id).is_ok_and(|jobs| !jobs.iter().any(|job| job.number == *id && is_on(job)))
        })
    }

    /// Slurm limits the number of steps in a job, so it is tried less often.
    pub(super) fn retry_delay(&self, failures: u32) -> Duration {
        let longest_seconds = if self.job.is_some() { 60 } else { 8 };
        Duration::from_secs((1 << failures.min(6)).min(longest_seconds))
    }

    /// Runs `agent`, a program and its arguments, on `hosts`: one for ssh, any number for Slurm.
    pub(super) fn command(&self, hosts: &[&str], agent: &[String]) -> Command {
        match &self.job {
            Some(job) => srun(job, hosts, agent),
            None => ssh(hosts[0], agent),
        }
    }
}

fn srun(job: &str, hosts: &[&str], agent: &[String]) -> Command {
    let mut command = slurm_tool("srun");
    command
        .arg(format!("--jobid={job}"))
        .arg(format!("--nodes={}", hosts.len()))
        .arg(format!("--ntasks={}", hosts.len()))
        .args(["--overlap", "--ntasks-per-node=1", "--cpus-per-task=1", "--mem=0", "--gres=none"])
        .args(["--mpi=none", "--cpu-bind=none", "--kill-on-bad-exit=0", "--wait=0", "--no-kill"])
        .args(["--job-name=spc-top", "--chdir=/", "--export=ALL", "--input=all", "--quiet"])
        .arg(format!("--nodelist={}", hosts.join(",")))
        .args(agent);
    command
}

fn ssh(host: &str, agent: &[String]) -> Command {
    let program = env::var("SPC_SSH").unwrap_or_default();
    let mut words = program.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("ssh"));
    let quoted: Vec<_> = agent.iter().map(|word| quote(word)).collect();
    command
        .args(words)
        .args(["-T", "-x", "-oBatchMode=yes", "-oConnectTimeout=10", "-oLogLevel=ERROR", host])
        // The empty line ends whatever a login script has left unfinished.
        .arg(format!("echo; exec {}", quoted.join(" ")));
    command
}

/// For the remote login shell, which may be csh: there `!` is special even inside quotes.
fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''").replace('!', r"'\!'"))
}

struct Queued {
    number: String,
    state: String,
    nodes: String,
}

fn squeue(id: &str) -> Result<Vec<Queued>> {
    let output = slurm_tool("squeue")
        .args(["--noheader", "--states=all", "--format=%A|%T|%N", &format!("--jobs={id}")])
        .output()
        .context("cannot run squeue, which --job needs")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() || complaint.contains("Invalid job id"),
        "squeue failed: {}",
        complaint.trim()
    );
    let listing = String::from_utf8_lossy(&output.stdout);
    let jobs = listing.lines().filter_map(|line| {
        let mut fields = line.split('|').map(str::to_owned);
        Some(Queued { number: fields.next()?, state: fields.next()?, nodes: fields.next()? })
    });
    Ok(jobs.collect())
}

/// Slurm's tools take options from the environment, where those of the user's job may be.
fn slurm_tool(name: &str) -> Command {
    const KEPT: [&str; 4] = ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT"];
    let mut command = Command::new(name);
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let is_option = ["SLURM_", "SRUN_", "SQUEUE_"].iter().any(|start| name.starts_with(start));
        if is_option && !KEPT.contains(&name.as_str()) {
            command.env_remove(name);
        }
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_word_reaches_the_remote_program_as_it_is() {
        let word = r#"a b'c"$HOME;`d`\!*"#;
        let script = format!("printf %s {}", quote(word));
        let output = Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(output.stdout, word.as_bytes());
    }
}
