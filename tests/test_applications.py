"""Real applications from Debian, against known answers and Open MPI's own monitoring."""

from pathlib import Path

import pytest

from harness import calls, traffic

pytestmark = pytest.mark.needs("debian", "openmpi")

MELT = ["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]
MONITORING = {
    "OMPI_MCA_pml": "ob1,monitoring",
    "OMPI_MCA_pml_monitoring_enable": "2",
    "OMPI_MCA_pml_monitoring_enable_output": "3",
    "OMPI_MCA_pml_monitoring_filename": "monitoring",
    # Monitoring books the messages of the default all-to-all algorithms as the user's.
    "OMPI_MCA_coll_tuned_use_dynamic_rules": "1",
    "OMPI_MCA_coll_tuned_alltoall_algorithm": "2",
    "OMPI_MCA_coll_tuned_alltoallv_algorithm": "2",
}


def assert_agrees_with_monitoring(ranks):
    monitored = {}
    for file in Path().glob("monitoring.*.prof"):
        for line in file.read_text().splitlines():
            if line.startswith("E\t"):
                _, sender, receiver, size, _, messages, *_ = line.split()
                monitored[sender, receiver] = (int(messages), int(size))
    sent, received = {}, {}
    for rank in ranks:
        for peer, values in traffic(rank).items():
            sent[str(rank["rank"]), peer], received[peer, str(rank["rank"])] = (
                values[:2],
                values[2:],
            )
    assert len(monitored) >= len(ranks)
    for counted in sent, received:
        assert {pair: values for pair, values in counted.items() if any(values)} == monitored


def test_lammps_gives_the_answer_that_other_tools_agree_on(mpi, spc):
    ranks = spc.run(mpi.command(*MELT)).ranks
    known = {"Send": 1017, "Irecv": 1017, "Wait": 1017, "Allreduce": 90, "Bcast": 64}
    known |= {"Sendrecv": 39, "Barrier": 5, "Reduce": 3, "Scan": 1}
    for rank in ranks:
        assert {name: calls(rank)[f"MPI_{name}"] for name in known} == known
        seconds = sum(function.get("seconds", 0) for function in rank["functions"].values())
        assert seconds == pytest.approx(rank["mpi_seconds"], rel=1e-4)
    assert [traffic(rank) for rank in ranks] == [
        {"1": (1056, 30_074_996, 1056, 30_072_412)},
        {"0": (1056, 30_072_412, 1056, 30_074_996)},
    ]


def test_lammps_peers_agree_with_open_mpis_monitoring(mpi, spc):
    assert_agrees_with_monitoring(spc.run(mpi.command(*MELT, ranks=4), env=MONITORING).ranks)


def laplacian(side):
    """A system of equations on a square grid, as the input of MUMPS's Fortran driver."""
    size = side * side
    entries = [(row, row, 4) for row in range(1, size + 1)]
    for row in range(1, size + 1):
        for column in [row + 1] * (row % side > 0) + [row + side] * (row + side <= size):
            entries += [(row, column, -1), (column, row, -1)]
    lines = [size, len(entries), *(" ".join(map(str, entry)) for entry in entries), *[1] * size]
    return "".join(f"{line}\n" for line in lines)


def test_mumps_peers_agree_with_open_mpis_monitoring(mpi, spc):
    command = mpi.command("/usr/lib/mumps/dsimpletest", ranks=3)
    run = spc.run(command, env={**MONITORING, "OPENBLAS_NUM_THREADS": 1}, input=laplacian(40))
    assert "Solution is" in run.stdout
    assert_agrees_with_monitoring(run.ranks)
