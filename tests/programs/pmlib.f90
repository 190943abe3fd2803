! The twin of pmlib.c.
program twin
  implicit none
  include 'mpif.h'
  integer :: rank, world, group, error, members(1) = [1]
  character(20) :: padded = 'copy'
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call f_pm_initialize(1)
  call f_pm_setproperties(padded, 0, 1)
  call f_pm_start('warm up')
  call f_pm_stop('warm up')
  call f_pm_reset('warm up')
  call f_pm_start('whole')
  call f_pm_start('copy')
  call f_pm_stop_usermode(padded, 1000d0*(rank + 1), 4)
  !$omp parallel num_threads(2)
  call f_pm_start('kernel')
  call f_pm_stop_usermode('kernel', 500d0, 1)
  !$omp end parallel
  call f_pm_stop('whole')
  call f_pm_report('')

  call MPI_Comm_group(MPI_COMM_WORLD, world, error)
  call MPI_Group_incl(world, 1, members, group, error)
  call f_pm_print('parts', '', 'a comment', 1)
  call f_pm_printgroup('parts', group, MPI_COMM_WORLD, members, 7, 0, 1)
  call f_pm_printcomm('parts', MPI_COMM_WORLD, 5 - rank, 0, 0, 1)
  call f_pm_printthreads('parts', 1, 1)
  call f_pm_printlegend('parts')
  call MPI_Finalize(error)
end program
