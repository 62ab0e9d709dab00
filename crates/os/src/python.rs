//! Captures the Python frames behind a call, when the process is a CPython interpreter of version 3.9 or later.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{LazyLock, OnceLock};

use clsan_diagnostic::Frame;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// Looks up the address of a global symbol.
type FindSymbol = fn(&CStr) -> Option<usize>;
type Object = *mut c_void;

macro_rules! interpreter {
    ($($field:ident = $symbol:literal: fn($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        struct Interpreter {
            $($field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Interpreter {
            fn find(symbol: FindSymbol) -> Option<Self> {
                // SAFETY: each symbol is a CPython function with the signature given for it.
                unsafe {
                    Some(Self { $($field: std::mem::transmute::<usize, unsafe extern "C" fn($($parameter),*) $(-> $result)?>(
                        symbol($symbol)?,
                    ),)* })
                }
            }
        }
    };
}

interpreter! {
    is_initialized = c"Py_IsInitialized": fn() -> c_int;
    this_thread = c"PyGILState_GetThisThreadState": fn() -> Object;
    lock = c"PyGILState_Ensure": fn() -> c_int;
    unlock = c"PyGILState_Release": fn(c_int);
    take_error = c"PyErr_Fetch": fn(*mut Object, *mut Object, *mut Object);
    restore_error = c"PyErr_Restore": fn(Object, Object, Object);
    innermost = c"PyThreadState_GetFrame": fn(Object) -> Object;
    caller = c"PyFrame_GetBack": fn(Object) -> Object;
    code = c"PyFrame_GetCode": fn(Object) -> Object;
    line = c"PyFrame_GetLineNumber": fn(Object) -> c_int;
    attribute = c"PyObject_GetAttrString": fn(Object, *const c_char) -> Object;
    text = c"PyUnicode_AsUTF8": fn(Object) -> *const c_char;
    view = c"PyMemoryView_FromObject": fn(Object) -> Object;
    release = c"Py_DecRef": fn(Object);
}

/// Marks a word of a stored stack as a function's number and a line, instead of an address.
const SCRIPT: usize = 1 << 63;

#[derive(Default)]
struct Functions {
    /// By the address of a code object. Each is kept alive, so that no other takes its address.
    numbers: FxHashMap<usize, usize>,
    /// The file and name of each.
    names: Vec<(String, String)>,
}

static FUNCTIONS: LazyLock<Mutex<Functions>> = LazyLock::new(Mutex::default);

/// Turns the garbage collector off or on, and tells whether it was on.
type Switch = unsafe extern "C" fn() -> c_int;

/// `PyGC_Disable` and `PyGC_Enable`. Python 3.9 lacks them, but makes no objects for its frames either.
fn find_collector(symbol: FindSymbol) -> Option<[Switch; 2]> {
    let addresses = [symbol(c"PyGC_Disable")?, symbol(c"PyGC_Enable")?];
    // SAFETY: both functions have this signature.
    Some(addresses.map(|address| unsafe { std::mem::transmute::<usize, Switch>(address) }))
}

/// Calls `act` with the GIL held and any pending exception set aside, if this thread belongs to an interpreter.
fn with_interpreter<T>(symbol: FindSymbol, act: impl FnOnce(&Interpreter) -> T) -> Option<T> {
    static INTERPRETER: OnceLock<Option<Interpreter>> = OnceLock::new();
    let python = INTERPRETER.get_or_init(|| Interpreter::find(symbol)).as_ref()?;
    static COLLECTOR: OnceLock<Option<[Switch; 2]>> = OnceLock::new();
    let collector = *COLLECTOR.get_or_init(|| find_collector(symbol));
    // SAFETY: the first two calls need no GIL, and tell that the interpreter is running and knows this thread.
    unsafe {
        if (python.is_initialized)() == 0 || (python.this_thread)().is_null() {
            return None;
        }
        let lock = (python.lock)();
        let [mut kind, mut value, mut trace] = [null_mut(); 3];
        (python.take_error)(&mut kind, &mut value, &mut trace);
        // A new object may start the garbage collector, whose destructors would run under the caller's locks.
        let paused = collector.filter(|[disable, _]| disable() != 0);
        let result = act(python);
        if let Some([_, enable]) = paused {
            enable();
        }
        (python.restore_error)(kind, value, trace);
        (python.unlock)(lock);
        Some(result)
    }
}

/// Writes a word for each Python frame of this thread, innermost first, and returns how many.
pub fn frames(words: &mut [usize], symbol: FindSymbol) -> usize {
    // SAFETY: the GIL is held around every use of an object.
    let count = with_interpreter(symbol, |python| unsafe {
        let mut frame = (python.innermost)((python.this_thread)());
        let mut count = 0;
        while !frame.is_null() && count < words.len() {
            words[count] = SCRIPT | python.number_of(frame) << 32 | (python.line)(frame).max(0) as usize;
            count += 1;
            let caller = (python.caller)(frame);
            (python.release)(std::mem::replace(&mut frame, caller));
        }
        (python.release)(frame);
        count
    });
    count.unwrap_or(0)
}

/// The type of the items of an object that has the buffer protocol, in the syntax of Python's `struct` module.
///
/// # Safety
/// `object` must be the address of a live object.
pub unsafe fn item_format(object: usize, symbol: FindSymbol) -> Option<String> {
    // SAFETY: as the caller promises, and the GIL is held.
    let format = with_interpreter(symbol, |python| unsafe {
        let view = (python.view)(object as Object);
        let format = (!view.is_null()).then(|| python.text_of(view, c"format"));
        (python.release)(view);
        format
    });
    format.flatten()
}

impl Interpreter {
    /// # Safety
    /// `frame` must be a frame object, and the GIL must be held.
    unsafe fn number_of(&self, frame: Object) -> usize {
        // SAFETY: as the caller promises. The reference to a new code object is never released.
        unsafe {
            let code = (self.code)(frame);
            let known = FUNCTIONS.lock().numbers.get(&(code as usize)).copied();
            if let Some(number) = known {
                (self.release)(code);
                return number;
            }
            let names = (self.text_of(code, c"co_filename"), self.text_of(code, c"co_name"));
            let mut functions = FUNCTIONS.lock();
            let number = functions.names.len();
            functions.names.push(names);
            functions.numbers.insert(code as usize, number);
            number
        }
    }

    /// # Safety
    /// `object` must be an object, and the GIL must be held.
    unsafe fn text_of(&self, object: Object, attribute: &CStr) -> String {
        // SAFETY: as the caller promises. The text is copied before its object is released.
        unsafe {
            let value = (self.attribute)(object, attribute.as_ptr());
            let text = if value.is_null() { std::ptr::null() } else { (self.text)(value) };
            let copy = if text.is_null() { String::new() } else { CStr::from_ptr(text).to_string_lossy().into() };
            (self.release)(value);
            copy
        }
    }
}

/// The frame that a word from [`frames`] stands for.
pub fn frame(word: usize) -> Option<Frame> {
    let number = word.checked_sub(SCRIPT)? >> 32;
    FUNCTIONS.lock().names.get(number).map(|(file, function)| Frame::script(file, function, word as u32))
}
