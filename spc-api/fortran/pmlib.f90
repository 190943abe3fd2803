! PMlib's Fortran interface, on spc's sections. Compile spc.f90 and then this file with the program.
! docs/pmlib.md is the manual.
module spc_pmlib
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
  use spc, only: spc_function_
  implicit none

  ! Positions in the library's table, and the parts of a report, as in include/pmlib_api_C.h.
  enum, bind(c)
    enumerator :: at_initialize = 1, at_set_properties, at_start, at_stop, at_reset, at_print
    enumerator :: chosen = 0, basic, by_rank, by_thread, legend_only, by_group, by_colour
  end enum
  integer(c_intptr_t), volatile :: table = 0

  type, bind(c) :: request
    integer(c_int32_t) :: part, number = 0, legend = 0, in_listed_order = 0
    type(c_ptr) :: members = c_null_ptr
    integer(c_int32_t) :: member_count = 0, fortran_group = 0
    type(c_ptr) :: comment = c_null_ptr
    integer(c_size_t) :: comment_len = 0
    type(c_ptr) :: stream = c_null_ptr, path = c_null_ptr
    integer(c_size_t) :: path_len = 0
  end type

  abstract interface
    subroutine takes_nothing() bind(c)
    end subroutine
    subroutine takes_label(label, length) bind(c)
      import
      character(kind=c_char) :: label(*)
      integer(c_size_t), value :: length
    end subroutine
    subroutine takes_amount(label, length, amount) bind(c)
      import
      character(kind=c_char) :: label(*)
      integer(c_size_t), value :: length
      real(c_double), value :: amount
    end subroutine
    subroutine takes_properties(label, length, kind, exclusive) bind(c)
      import
      character(kind=c_char) :: label(*)
      integer(c_size_t), value :: length
      integer(c_int32_t), value :: kind, exclusive
    end subroutine
    subroutine takes_request(what) bind(c)
      import
      type(request) :: what
    end subroutine
  end interface

contains

  recursive type(c_funptr) function entry_at(position)
    integer(c_int), intent(in) :: position
    entry_at = spc_function_(table, 'spc_pmlib_v1', position)
  end function

  recursive subroutine with_label(position, label)
    integer(c_int), intent(in) :: position
    character(*), intent(in) :: label
    procedure(takes_label), pointer :: with_name
    if (.not. c_associated(entry_at(position))) return
    call c_f_procpointer(entry_at(position), with_name)
    call with_name(label, len_trim(label, c_size_t))
  end subroutine

  subroutine emit(file, comment, what)
    character(*), intent(in) :: file, comment
    type(request), value :: what
    character(kind=c_char), target :: text(len(file) + len(comment) + 1)
    procedure(takes_request), pointer :: with_request
    integer :: bypass_len
    if (.not. c_associated(entry_at(at_print))) then
      call get_environment_variable('BYPASS_PMLIB', length=bypass_len)
      if (what%part <= basic .and. bypass_len == 0) write (error_unit, '(a)') &
        'spc: there is no PMlib report without libspc.so; start this with spc-top run'
      return
    end if
    text = transfer(file//comment//' ', text)
    what%path = c_loc(text(1))
    what%path_len = len_trim(file, c_size_t)
    what%comment = c_loc(text(len(file) + 1))
    what%comment_len = len_trim(comment, c_size_t)
    ! The report goes through C's buffers, and has to follow what the program has printed.
    flush (output_unit)
    call c_f_procpointer(entry_at(at_print), with_request)
    call with_request(what)
  end subroutine
end module

recursive subroutine f_pm_initialize(sections)
  use spc_pmlib
  implicit none
  integer, intent(in) :: sections
  procedure(takes_nothing), pointer :: with_nothing
  if (.not. c_associated(entry_at(at_initialize))) return
  call c_f_procpointer(entry_at(at_initialize), with_nothing)
  call with_nothing()
end subroutine

recursive subroutine f_pm_setproperties(label, kind, exclusive)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: label
  integer, intent(in) :: kind, exclusive
  procedure(takes_properties), pointer :: with_properties
  if (.not. c_associated(entry_at(at_set_properties))) return
  call c_f_procpointer(entry_at(at_set_properties), with_properties)
  call with_properties(label, len_trim(label, c_size_t), kind, exclusive)
end subroutine

recursive subroutine f_pm_start(label)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: label
  call with_label(at_start, label)
end subroutine

recursive subroutine f_pm_stop_usermode(label, amount, iterations)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: label
  real(c_double), intent(in) :: amount
  integer, intent(in) :: iterations
  procedure(takes_amount), pointer :: with_amount
  if (.not. c_associated(entry_at(at_stop))) return
  call c_f_procpointer(entry_at(at_stop), with_amount)
  call with_amount(label, len_trim(label, c_size_t), amount*iterations)
end subroutine

recursive subroutine f_pm_stop(label)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: label
  call f_pm_stop_usermode(label, 0.0_c_double, 1)
end subroutine

subroutine f_pm_reset(label)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: label
  call with_label(at_reset, label)
end subroutine

subroutine f_pm_resetall()
  use spc_pmlib
  implicit none
  call with_label(at_reset, '')
end subroutine

subroutine f_pm_report(file)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file
  call emit(file, '', request(chosen))
end subroutine

subroutine f_pm_select_report(file)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file
  call emit(file, '', request(chosen))
end subroutine

subroutine f_pm_print(file, host, comment, sort)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file, host, comment
  integer, intent(in) :: sort
  call emit(file, comment, request(basic, in_listed_order=sort))
end subroutine

subroutine f_pm_printprogress(file, comment, sort)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file, comment
  integer, intent(in) :: sort
  call emit(file, comment, request(basic, in_listed_order=sort))
end subroutine

subroutine f_pm_printdetail(file, legend, sort)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file
  integer, intent(in) :: legend, sort
  call emit(file, '', request(by_rank, 0, legend, sort))
end subroutine

subroutine f_pm_printthreads(file, rank, sort)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file
  integer, intent(in) :: rank, sort
  call emit(file, '', request(by_thread, rank, 0, sort))
end subroutine

subroutine f_pm_printlegend(file)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file
  call emit(file, '', request(legend_only))
end subroutine

subroutine f_pm_printgroup(file, group, comm, ranks, number, legend, sort)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file
  integer, intent(in) :: group, comm, number, legend, sort
  integer(c_int) :: ranks(*)
  call emit(file, '', request(by_group, number, legend, sort, address(ranks), -1, group))
contains
  ! A target among the outer arguments would oblige callers to have an explicit interface.
  type(c_ptr) function address(list)
    integer(c_int), target :: list(*)
    address = c_loc(list)
  end function
end subroutine

subroutine f_pm_printcomm(file, comm, colour, key, legend, sort)
  use spc_pmlib
  implicit none
  character(*), intent(in) :: file
  integer, intent(in) :: comm, colour, key, legend, sort
  call emit(file, '', request(by_colour, colour, legend, sort))
end subroutine

! Each report gathers for itself, and a trace is written as the job runs.
subroutine f_pm_gather()
end subroutine

subroutine f_pm_posttrace()
end subroutine
