"""Times a pattern of calls.c through mpi4py, to compare with a run with no preload."""

import statistics
import time

from mpi4py import MPI

ROUNDS = 200


def self_exchange() -> float:
    world, incoming, outgoing = MPI.COMM_WORLD, bytearray(8), bytearray(8)
    rank, start = world.rank, time.perf_counter_ns()
    for _ in range(ROUNDS):
        request = world.Irecv(incoming, rank)
        world.Send(outgoing, rank)
        request.Wait()
    return (time.perf_counter_ns() - start) / (3 * ROUNDS)


print("self_exchange", statistics.median(self_exchange() for _ in range(501)))
