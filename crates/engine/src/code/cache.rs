//! Caches the compiled variants of one kernel. Each serves every launch whose proof implies the one that it assumes.

use clsan_passes::prove::Proof;

const MAX_VARIANTS: usize = 12;
/// This many assume all that their launch proved. Later ones assume only what all cached ones have in common.
const MAX_SPECIALISED: usize = 2;

/// `Key` holds all else that the code was compiled for. The newest comes first.
pub struct CodeCache<Key, Code>(Vec<(Key, Proof, Code)>);

impl<Key, Code> Default for CodeCache<Key, Code> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Key: PartialEq, Code> CodeCache<Key, Code> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get_or_compile(&mut self, key: Key, proof: &Proof, compile: impl FnOnce(&Key, Proof) -> Code) -> &mut Code {
        let serving = self.0.iter().position(|(known, assumed, _)| *known == key && proof.implies(assumed));
        let position = serving.unwrap_or_else(|| {
            let earlier = self.0.iter().filter(|_| self.0.len() >= MAX_SPECIALISED);
            let assumed = earlier.fold(proof.clone(), |proof, (_, other, _)| proof.common(other));
            let code = compile(&key, assumed.clone());
            self.0.truncate(MAX_VARIANTS - 1);
            self.0.insert(0, (key, assumed, code));
            0
        });
        &mut self.0[position].2
    }
}
