! The same two-rank program as twin.c, in the binding that -DMPIF_H, -DUSE_MPI or -DUSE_F08 picks.
program twin
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if defined(MPIF_H)
  include 'mpif.h'
#endif
#if defined(USE_F08)
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: reversed
#else
  integer :: requests(2), reversed
#endif
  integer :: rank, peer, sum(1), i, e
  integer, asynchronous :: out(10) = 0, in(10)

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  peer = 1 - rank
  sum = rank + 1
  do i = 1, 3
    call MPI_Irecv(in, 10, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1), e)
    call MPI_Isend(out, 4, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  end do
  call MPI_Comm_split(MPI_COMM_WORLD, 0, peer, reversed, e)
  call MPI_Sendrecv(out, 5, MPI_INTEGER, rank, 0, in, 10, MPI_INTEGER, rank, 0, reversed, MPI_STATUS_IGNORE, e)
  call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INTEGER, MPI_COMM_WORLD, e)
  call MPI_Barrier(MPI_COMM_WORLD, e)
  if (rank == 0) print '(i0)', sum(1)
  call MPI_Finalize(e)
end program twin
