//! Property lists, and the data of callbacks.

use crate::abi::{In, UserData};
use crate::opencl::error::Result;

impl<T: Copy + Default + PartialEq + std::fmt::LowerHex> In<T> {
    /// Reads a property list, with its terminating zero. Null gives an empty list.
    pub fn properties(self) -> Result<Vec<T>> {
        let mut list = Vec::new();
        while !self.is_null() {
            let item = self.add(list.len()).get("properties")?;
            let is_name = list.len() % 2 == 0;
            ensure!(
                !is_name || !list.iter().step_by(2).any(|name| *name == item),
                CL_INVALID_PROPERTY,
                "property {item:#x} is given twice"
            );
            list.push(item);
            if is_name && item == T::default() {
                break;
            }
            ensure!(list.len() < 64, CL_INVALID_PROPERTY, "`properties` does not end with 0");
        }
        Ok(list)
    }
}

impl UserData {
    /// `user_data` is allowed only with a callback.
    pub fn check_has(self, has_callback: bool) -> Result {
        ensure!(has_callback || self.is_null(), CL_INVALID_VALUE, "`user_data` is given without a callback");
        Ok(())
    }
}
