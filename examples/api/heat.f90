! heat.c in Fortran.
!
!   gfortran spc-api/fortran/spc.f90 examples/api/heat.f90 -o heat && spc-top run -- ./heat
program heat_equation
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use spc
  implicit none
  integer, parameter :: cells = 1000, steps = 10
  real(real64) :: heat(0:cells + 1) = 0, next(cells)
  type(spc_counter) :: updates, left, memory, copying, sweeps
  type(spc_section) :: sweep
  integer :: step, repeat
  integer(int64) :: start

  updates = spc_sum('updates', 'cells')
  left = spc_gauge('steps_left')
  memory = spc_watermark('memory', 'bytes')
  copying = spc_timer('copying')
  sweeps = spc_histogram('sweeps', edges=[2, 5])
  sweep = spc_section_named('sweep')
  call spc_observe(memory, 2*8*size(heat))
  heat(0) = 100

  do step = 1, steps
    call spc_begin('step')
    do repeat = 1, step
      call spc_start(sweep)
      next = (heat(:cells - 1) + heat(2:))/2
      call spc_declare(2.0_real64*cells, 16.0_real64*cells)
      call spc_stop(sweep)

      start = spc_timer_start(copying)
      heat(1:cells) = next
      call spc_timer_stop(copying, start)
      call spc_add(updates, cells)
    end do
    call spc_observe(sweeps, step)
    call spc_set(left, steps - step)
    call spc_end('step')
  end do
  print '(f0.3)', heat(1)
end program
