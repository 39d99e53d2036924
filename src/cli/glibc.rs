//! Settings of the GNU C library, which are made before any other thread starts.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

pub fn limit_arenas() {
    // glibc gives each new thread its own arena, and each arena keeps megabytes after a burst of
    // terminal output or a replay.
    // SAFETY: `mallopt` takes no pointer, and no other thread is allocating yet.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
}

/// Limits a static binary to the ways of looking up names that are built into it. Otherwise glibc would load
/// the modules in `/etc/nsswitch.conf`, which were built for the system's own glibc and can crash this one.
pub fn use_built_in_lookups() {
    if cfg!(target_feature = "crt-static") {
        let lookups =
            [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"group", c"files"), (c"services", c"files")];
        for (database, services) in lookups {
            // SAFETY: both are C strings that live as long as the program, and no lookup is running yet.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}
