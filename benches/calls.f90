! Times the patterns of calls.c through the Fortran bindings. A binding cannot be reached without
! the hooks, so this prints a pattern and its ns per call, to compare with a run with no preload.
program calls
    use mpi_f08
    implicit none
    integer, parameter :: blocks = 301, rounds = 1000
    double precision :: incoming, outgoing = 0, ns(blocks, 2)
    integer :: b, i, rank
    integer(8) :: start, middle, finish, rate
    type(MPI_Request) :: request

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    do b = 1, blocks
        call system_clock(start, rate)
        do i = 1, 3 * rounds
            call MPI_Send(outgoing, 1, MPI_DOUBLE_PRECISION, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
        end do
        call system_clock(middle)
        do i = 1, rounds
            call MPI_Irecv(incoming, 1, MPI_DOUBLE_PRECISION, rank, 0, MPI_COMM_WORLD, request)
            call MPI_Send(outgoing, 1, MPI_DOUBLE_PRECISION, rank, 0, MPI_COMM_WORLD)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
        end do
        call system_clock(finish)
        ns(b, :) = [middle - start, finish - middle] * (1d9 / rate) / (3 * rounds)
    end do
    print '(a, f9.2)', 'null_send', median(ns(:, 1)), 'self_exchange', median(ns(:, 2))
    call MPI_Finalize()

contains
    double precision function median(values)
        double precision, intent(in) :: values(:)
        integer :: k
        median = minval(values, [(2 * count(values <= values(k)) > size(values), k = 1, size(values))])
    end function
end program
