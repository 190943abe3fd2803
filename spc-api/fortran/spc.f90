! An application's own counters and sections, shown live by spc-top. Fortran 2008.
!
! Compile this file with the program. There is nothing to link, except -ldl before glibc 2.34. Where
! libspc.so is not preloaded, every call does nothing. include/spc.h says what each one does.
module spc
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: spc_sum, spc_gauge, spc_watermark, spc_timer, spc_histogram
  public :: spc_add, spc_set, spc_observe, spc_add_seconds, spc_timer_start, spc_timer_stop
  public :: spc_begin, spc_end, spc_section_named, spc_start, spc_stop, spc_declare
  public :: spc_function_

  type, public :: spc_counter
    type(c_ptr), private :: handle = c_null_ptr
  end type
  type, public :: spc_section
    type(c_ptr), private :: handle = c_null_ptr
  end type

  ! Positions in the library's table of functions.
  enum, bind(c)
    enumerator :: at_counter = 1, at_add, at_set, at_observe, at_add_seconds, at_now, at_add_since
    enumerator :: at_section, at_start, at_stop, at_begin, at_end, at_declare
  end enum
  ! 0 until it has been looked up, and 1 if there is none. Threads that race store the same value.
  integer(c_intptr_t), volatile :: api = 0

  interface spc_add
    module procedure add_32, add_64
  end interface
  interface spc_set
    module procedure set_32, set_64
  end interface
  interface spc_observe
    module procedure observe_32, observe_64
  end interface

  interface
    function dlsym(library, symbol) bind(c)
      import
      integer(c_intptr_t), value :: library
      character(kind=c_char) :: symbol(*)
      integer(c_intptr_t) :: dlsym
    end function
  end interface

  abstract interface
    type(c_ptr) function counter_maker(name, name_len, kind, unit, unit_len, edges, count) bind(c)
      import
      character(kind=c_char) :: name(*), unit(*)
      integer(c_size_t), value :: name_len, unit_len, count
      integer(c_int32_t), value :: kind
      integer(c_int64_t) :: edges(*)
    end function
    type(c_ptr) function section_maker(name, name_len) bind(c)
      import
      character(kind=c_char) :: name(*)
      integer(c_size_t), value :: name_len
    end function
    integer(c_int64_t) function clock() bind(c)
      import
    end function
    subroutine takes_integer(handle, amount) bind(c)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: amount
    end subroutine
    subroutine takes_real(handle, amount) bind(c)
      import
      type(c_ptr), value :: handle
      real(c_double), value :: amount
    end subroutine
    subroutine takes_handle(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    subroutine takes_work(flops, bytes) bind(c)
      import
      real(c_double), value :: flops, bytes
    end subroutine
  end interface

contains

  ! A function of one of the library's tables, or null. Not for applications.
  recursive type(c_funptr) function spc_function_(cache, symbol, position)
    integer(c_intptr_t), volatile :: cache
    character(*), intent(in) :: symbol
    integer(c_int), intent(in) :: position
    type(c_funptr), pointer :: table(:)
    if (cache == 0) cache = max(dlsym(0_c_intptr_t, symbol//c_null_char), 1_c_intptr_t)
    spc_function_ = c_null_funptr
    if (cache == 1) return
    call c_f_pointer(transfer(cache, c_null_ptr), table, [position])
    spc_function_ = table(position)
  end function

  recursive type(c_funptr) function entry_at(position)
    integer(c_int), intent(in) :: position
    entry_at = spc_function_(api, 'spc_api_v1', position)
  end function

  recursive function new_counter(name, kind, unit, edges) result(counter)
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: kind
    character(*), intent(in), optional :: unit
    integer, intent(in) :: edges(:)
    type(spc_counter) :: counter
    procedure(counter_maker), pointer :: make
    character(:), allocatable :: given
    if (.not. c_associated(entry_at(at_counter))) return
    given = ''
    if (present(unit)) given = unit
    call c_f_procpointer(entry_at(at_counter), make)
    counter%handle = make(name, len_trim(name, c_size_t), kind, given, len_trim(given, c_size_t), &
                          int(edges, c_int64_t), size(edges, kind=c_size_t))
  end function

  recursive type(spc_counter) function spc_sum(name, unit)
    character(*), intent(in) :: name
    character(*), intent(in), optional :: unit
    spc_sum = new_counter(name, 0_c_int32_t, unit, [integer ::])
  end function

  recursive type(spc_counter) function spc_gauge(name, unit)
    character(*), intent(in) :: name
    character(*), intent(in), optional :: unit
    spc_gauge = new_counter(name, 1_c_int32_t, unit, [integer ::])
  end function

  recursive type(spc_counter) function spc_watermark(name, unit)
    character(*), intent(in) :: name
    character(*), intent(in), optional :: unit
    spc_watermark = new_counter(name, 2_c_int32_t, unit, [integer ::])
  end function

  recursive type(spc_counter) function spc_timer(name)
    character(*), intent(in) :: name
    spc_timer = new_counter(name, 3_c_int32_t, '', [integer ::])
  end function

  recursive type(spc_counter) function spc_histogram(name, unit, edges)
    character(*), intent(in) :: name
    character(*), intent(in), optional :: unit
    integer, intent(in) :: edges(:)
    spc_histogram = new_counter(name, 4_c_int32_t, unit, edges)
  end function

  recursive subroutine update(position, counter, amount)
    integer(c_int), intent(in) :: position
    type(spc_counter), intent(in) :: counter
    integer(c_int64_t), intent(in) :: amount
    procedure(takes_integer), pointer :: run
    if (.not. c_associated(counter%handle)) return
    call c_f_procpointer(entry_at(position), run)
    call run(counter%handle, amount)
  end subroutine

  recursive subroutine add_32(counter, amount)
    type(spc_counter), intent(in) :: counter
    integer(c_int32_t), intent(in) :: amount
    call update(at_add, counter, int(amount, c_int64_t))
  end subroutine

  recursive subroutine add_64(counter, amount)
    type(spc_counter), intent(in) :: counter
    integer(c_int64_t), intent(in) :: amount
    call update(at_add, counter, amount)
  end subroutine

  recursive subroutine set_32(counter, amount)
    type(spc_counter), intent(in) :: counter
    integer(c_int32_t), intent(in) :: amount
    call update(at_set, counter, int(amount, c_int64_t))
  end subroutine

  recursive subroutine set_64(counter, amount)
    type(spc_counter), intent(in) :: counter
    integer(c_int64_t), intent(in) :: amount
    call update(at_set, counter, amount)
  end subroutine

  recursive subroutine observe_32(counter, amount)
    type(spc_counter), intent(in) :: counter
    integer(c_int32_t), intent(in) :: amount
    call update(at_observe, counter, int(amount, c_int64_t))
  end subroutine

  recursive subroutine observe_64(counter, amount)
    type(spc_counter), intent(in) :: counter
    integer(c_int64_t), intent(in) :: amount
    call update(at_observe, counter, amount)
  end subroutine

  recursive subroutine spc_add_seconds(timer, seconds)
    type(spc_counter), intent(in) :: timer
    real(c_double), intent(in) :: seconds
    procedure(takes_real), pointer :: run
    if (.not. c_associated(timer%handle)) return
    call c_f_procpointer(entry_at(at_add_seconds), run)
    call run(timer%handle, seconds)
  end subroutine

  recursive integer(c_int64_t) function spc_timer_start(timer)
    type(spc_counter), intent(in) :: timer
    procedure(clock), pointer :: now
    spc_timer_start = 0
    if (.not. c_associated(timer%handle)) return
    call c_f_procpointer(entry_at(at_now), now)
    spc_timer_start = now()
  end function

  recursive subroutine spc_timer_stop(timer, start)
    type(spc_counter), intent(in) :: timer
    integer(c_int64_t), intent(in) :: start
    call update(at_add_since, timer, start)
  end subroutine

  recursive function spc_section_named(name) result(section)
    character(*), intent(in) :: name
    type(spc_section) :: section
    procedure(section_maker), pointer :: find
    if (.not. c_associated(entry_at(at_section))) return
    call c_f_procpointer(entry_at(at_section), find)
    section%handle = find(name, len_trim(name, c_size_t))
  end function

  recursive subroutine switch(position, section)
    integer(c_int), intent(in) :: position
    type(spc_section), intent(in) :: section
    procedure(takes_handle), pointer :: run
    if (.not. c_associated(section%handle)) return
    call c_f_procpointer(entry_at(position), run)
    call run(section%handle)
  end subroutine

  recursive subroutine spc_start(section)
    type(spc_section), intent(in) :: section
    call switch(at_start, section)
  end subroutine

  recursive subroutine spc_stop(section)
    type(spc_section), intent(in) :: section
    call switch(at_stop, section)
  end subroutine

  recursive subroutine spc_begin(name)
    character(*), intent(in) :: name
    call switch(at_start, spc_section_named(name))
  end subroutine

  recursive subroutine spc_end(name)
    character(*), intent(in) :: name
    call switch(at_stop, spc_section_named(name))
  end subroutine

  recursive subroutine spc_declare(flops, bytes)
    real(c_double), intent(in) :: flops, bytes
    procedure(takes_work), pointer :: run
    if (.not. c_associated(entry_at(at_declare))) return
    call c_f_procpointer(entry_at(at_declare), run)
    call run(flops, bytes)
  end subroutine
end module
