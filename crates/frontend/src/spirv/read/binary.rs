//! Bytes to words, and words to instructions.

use spirv::{MAGIC_NUMBER, Op};

use crate::error::Result;
use crate::spirv::MINOR_VERSIONS;

pub type Id = u32;

const HEADER_WORDS: usize = 5;
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// `Nop` for an opcode that the grammar lacks.
    pub op: Op,
    pub opcode: u32,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    pub fn new(opcode: u32, operands: &'a [u32]) -> Self {
        Self { op: Op::from_u32(opcode).unwrap_or(Op::Nop), opcode, operands }
    }

    pub fn word(self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| invalid!("{} with too few operands", self.name()))
    }

    /// The operands from `index` on.
    pub fn rest(self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    pub fn name(self) -> String {
        match Op::from_u32(self.opcode) {
            Some(op) => format!("the SPIR-V instruction Op{op:?}"),
            None => format!("the SPIR-V instruction with opcode {}", self.opcode),
        }
    }
}

pub fn text(words: &[u32]) -> String {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, excess) = bytes.as_chunks::<4>();
    let read = match words.first() {
        Some(&first) if first == MAGIC_NUMBER.to_le_bytes() => u32::from_le_bytes,
        Some(&first) if first == MAGIC_NUMBER.to_be_bytes() => u32::from_be_bytes,
        _ if bytes.starts_with(b"BC\xc0\xde") => {
            return Err(invalid!("it is LLVM bitcode, not SPIR-V"));
        }
        _ => return Err(invalid!("it does not start with SPIR-V's magic number")),
    };
    if !excess.is_empty() {
        return Err(invalid!("its {} bytes are not a whole number of words", bytes.len()));
    }
    if bytes.len() > MAX_BYTES {
        return Err(limit!("it has {} bytes, and the limit is {MAX_BYTES}", bytes.len()));
    }
    Ok(words.iter().map(|&word| read(word)).collect())
}

pub fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let (header, mut rest) =
        words.split_at_checked(HEADER_WORDS).ok_or_else(|| invalid!("it ends inside its header"))?;
    let major = header[1] >> 16;
    let minor = header[1] >> 8 & 0xff;
    if major != 1 || !MINOR_VERSIONS.contains(&minor) {
        return Err(unsupported!("it is SPIR-V {major}.{minor}, and clsan reads 1.0 to 1.{}", MINOR_VERSIONS.end()));
    }
    let mut instructions = Vec::new();
    while let Some(&first) = rest.first() {
        let length = (first >> 16) as usize;
        let offset = 4 * (words.len() - rest.len());
        match rest.split_at_checked(length) {
            Some(([_, operands @ ..], after)) => {
                instructions.push(Instruction::new(first & 0xffff, operands));
                rest = after;
            }
            // Offload bundles pad their modules with zeros.
            Some(_) if rest.iter().all(|&word| word == 0) => break,
            Some(_) => return Err(invalid!("the instruction at byte {offset} has no length")),
            None => return Err(invalid!("it ends inside the instruction at byte {offset}")),
        }
    }
    Ok(instructions)
}
