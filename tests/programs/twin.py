"""The same two-rank program as twin.c. On the way it forks a worker, which ends by `_exit`."""

import multiprocessing
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.Get_rank()
peer = 1 - rank
out, into, total = array("i", [0] * 10), array("i", [0] * 10), array("i", [rank + 1])
for _ in range(3):
    MPI.Request.Waitall([world.Irecv(into, peer, 0), world.Isend([out, 4, MPI.INT], peer, 0)])

worker = multiprocessing.get_context("fork").Process(target=MPI.Wtime)
worker.start()
worker.join()
assert worker.exitcode == 0

world.Split(0, peer).Sendrecv([out, 5, MPI.INT], rank, 0, into, rank, 0)
world.Allreduce(MPI.IN_PLACE, total)
world.Allgather(MPI.IN_PLACE, [into, 2, MPI.INT])
world.Barrier()
if rank == 0:
    print(total[0])
