! Times the Fortran interfaces. api.py describes the patterns.
program api
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use spc
  implicit none
  integer, parameter :: sections = 250, counters = 1000, depth = 1000, calls = 2000, blocks = 101
  character(*), parameter :: patterns(*) = [character(16) :: 'section', 'by_name', 'many_sections', &
                             'deep_half', 'pmlib', 'many_pmlib', 'counter', 'many_counters', 'histogram']
  character(24) :: names(0:counters - 1)
  type(spc_counter) :: sums(0:counters - 1), bins
  type(spc_section) :: solve
  integer(int64) :: start, finish, rate
  real(real64) :: ns(blocks)
  integer :: i, pattern, block

  do i = 0, counters - 1
    write (names(i), '(a, i0)') 'part number ', i
    sums(i) = spc_sum(names(i))
  end do
  bins = spc_histogram('bins', edges=[10, 100, 1000, 1500])
  solve = spc_section_named('solve')
  do pattern = 1, size(patterns)
    do block = 1, blocks
      call system_clock(start, rate)
      do i = 0, calls - 1
        call run(pattern, i)
      end do
      call system_clock(finish)
      ns(block) = 1d9*(finish - start)/rate/calls
    end do
    do block = 1, (blocks - 1)/2
      ns(minloc(ns, 1)) = huge(ns)
    end do
    print '(a, f12.2)', patterns(pattern), minval(ns)
  end do

contains

  subroutine run(pattern, i)
    integer, intent(in) :: pattern, i
    select case (pattern)
    case (1); call spc_start(solve); call spc_stop(solve)
    case (2); call spc_begin('exchange halos'); call spc_end('exchange halos')
    case (3); call spc_begin(names(mod(i, sections))); call spc_end(names(mod(i, sections)))
    case (4)
      if (i < depth) call spc_begin(names(mod(i, sections)))
      if (i >= depth) call spc_end(names(mod(calls - 1 - i, sections)))
    case (5); call f_pm_start('solve'); call f_pm_stop('solve')
    case (6); call f_pm_start(names(mod(i, sections))); call f_pm_stop(names(mod(i, sections)))
    case (7); call spc_add(sums(0), i)
    case (8); call spc_add(sums(mod(i, counters)), i)
    case (9); call spc_observe(bins, i)
    end select
  end subroutine
end program
