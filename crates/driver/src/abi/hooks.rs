//! Hooks for the functions of a runtime. The library is preloaded, so a program calls its exports first.
//!
//! A module that uses these macros defines `is_owner`, which says by its path whether a library is that runtime.

/// The function of this name and type that the program would have called without clsan.
macro_rules! real {
    ($name:ident: fn($($parameter:ty),*) $(-> $result:ty)?) => {{
        static ADDRESS: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
        let address = ADDRESS.get_or_init(|| {
            let name = std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).ok()?;
            clsan_os::modules::hidden_function(name, is_owner)
        });
        // SAFETY: the runtime defines the name with this signature.
        address.map(|address| unsafe {
            std::mem::transmute::<usize, unsafe extern "C-unwind" fn($($parameter),*) $(-> $result)?>(address)
        })
    }};
}

/// Exports functions whose bodies get a closure that calls the real one.
macro_rules! hooks {
    ($(fn $name:ident($real:ident $(, $argument:ident: $type:ty)* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) $(-> $result)? {
            let function = real!($name: fn($($type),*) $(-> $result)?).expect("its caller is linked to the runtime");
            // SAFETY: the arguments are those that the program meant for it.
            let $real = || unsafe { function($($argument),*) };
            $body
        }
    )*};
}
