//! Our one category among the library's. Those that the library adds later move up by one.

use super::out::{self, put, put_string};
use super::{Outcome, Real, Tools};
use crate::mpi::abi::SUCCESS;
use crate::mpi::library::ask;
use crate::mpi::pvars::codes::Error;
use crate::mpi::pvars::info;

const NAME: &[u8] = b"spc";
const DESCRIPTION: &[u8] = b"The counters of libspc.so";

impl Tools {
    fn library_categories(&self) -> i32 {
        let mut count = 0;
        ask!(self.library, T_category_get_num(&raw mut count));
        count
    }

    fn our_category(&mut self) -> i32 {
        let count = self.library_categories();
        *self.category.get_or_insert(count)
    }

    fn category_of_library(&mut self, index: i32) -> i32 {
        index + i32::from(index >= self.our_category())
    }

    /// The arguments for the library, or `None` if the first is the index of our category.
    fn for_library<const N: usize>(&mut self, mut arguments: [usize; N]) -> Option<[usize; N]> {
        let (index, ours) = (arguments[0] as i32, self.our_category());
        arguments[0] = (index - i32::from(index > ours)) as usize;
        (index != ours).then_some(arguments)
    }
}

pub unsafe fn get_num(tools: &mut Tools, [count]: [usize; 1], _: Real<1>) -> Outcome {
    tools.our_category();
    // SAFETY: the caller has room for the result.
    unsafe { put(out::required(count)?, tools.library_categories() + 1) };
    Ok(SUCCESS)
}

pub unsafe fn changed(tools: &mut Tools, [stamp]: [usize; 1], real: Real<1>) -> Outcome {
    let code = real([out::required(stamp)?]);
    if code == SUCCESS {
        let ours = tools.index.update(tools.library).ours().count() as i32;
        // SAFETY: the library has just written it.
        unsafe { put(stamp, out::get::<i32>(stamp)?.wrapping_add(ours)) };
    }
    Ok(code)
}

pub unsafe fn get_index(tools: &mut Tools, [name, index]: [usize; 2], real: Real<2>) -> Outcome {
    // SAFETY: the caller passes a string, and has room for the result.
    unsafe {
        if out::string(name)? == NAME {
            put(out::required(index)?, tools.our_category());
            return Ok(SUCCESS);
        }
        let code = real([name, index]);
        if code == SUCCESS {
            put(index, tools.category_of_library(out::get(index)?));
        }
        Ok(code)
    }
}

pub unsafe fn get_info(tools: &mut Tools, arguments: [usize; 8], real: Real<8>) -> Outcome {
    if let Some(arguments) = tools.for_library(arguments) {
        return Ok(real(arguments));
    }
    let [_, name, name_len, description, description_len, cvars, pvars, categories] = arguments;
    // SAFETY: each is null or has room for its result.
    unsafe {
        put_string(name, name_len, NAME);
        put_string(description, description_len, DESCRIPTION);
        put(cvars, 0i32);
        put(pvars, tools.index.update(tools.library).ours().count() as i32);
        put(categories, 0i32);
    }
    Ok(SUCCESS)
}

/// The library's list for one of its categories. It doesn't say how much it has written, so its
/// answer goes into an array of ours first, which `most` entries always fill.
fn members([index, len, _]: [usize; 3], most: i32, real: Real<3>) -> Result<Vec<i32>, i32> {
    let mut members = vec![-1; (len as i32).min(most).max(0) as usize];
    match real([index, members.len(), members.as_mut_ptr() as usize]) {
        SUCCESS => Ok(members.into_iter().take_while(|&member| member >= 0).collect()),
        code => Err(code),
    }
}

unsafe fn put_list([_, len, list]: [usize; 3], members: impl Iterator<Item = i32>) -> Outcome {
    for (at, member) in (0..usize::try_from(len as i32).map_err(|_| Error::Invalid)?).zip(members) {
        // SAFETY: the caller's array has `len` entries.
        unsafe { put(out::required(list)? + 4 * at, member) };
    }
    Ok(SUCCESS)
}

pub unsafe fn get_pvars(tools: &mut Tools, arguments: [usize; 3], real: Real<3>) -> Outcome {
    let (for_library, most) = (tools.for_library(arguments), info::count(tools.library) as i32);
    let index = tools.index.update(tools.library);
    // SAFETY: these are the caller's arguments.
    unsafe {
        match for_library.map(|arguments| members(arguments, most, real)) {
            None => put_list(arguments, index.ours()),
            Some(Ok(own)) => put_list(arguments, own.iter().filter_map(|&at| index.of_library(at))),
            Some(Err(code)) => Ok(code),
        }
    }
}

pub unsafe fn get_categories(tools: &mut Tools, arguments: [usize; 3], real: Real<3>) -> Outcome {
    let most = tools.library_categories();
    match tools.for_library(arguments).map(|arguments| members(arguments, most, real)) {
        None => Ok(SUCCESS),
        // SAFETY: these are the caller's arguments.
        Some(Ok(own)) => unsafe {
            put_list(arguments, own.iter().map(|&at| tools.category_of_library(at)))
        },
        Some(Err(code)) => Ok(code),
    }
}

/// Control variables and events, of which we have none.
pub fn get_others(tools: &mut Tools, arguments: [usize; 3], real: Real<3>) -> Outcome {
    Ok(tools.for_library(arguments).map_or(SUCCESS, real))
}

pub unsafe fn get_num_events(tools: &mut Tools, arguments: [usize; 2], real: Real<2>) -> Outcome {
    if let Some(arguments) = tools.for_library(arguments) {
        return Ok(real(arguments));
    }
    // SAFETY: the caller has room for the result.
    unsafe { put(out::required(arguments[1])?, 0i32) };
    Ok(SUCCESS)
}
