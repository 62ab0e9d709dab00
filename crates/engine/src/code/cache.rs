//! The forms in which one kernel has been compiled. Each serves every launch that proves what it relies on.

use clsan_passes::prove::Proof;

/// The most that are kept.
const MOST: usize = 12;
/// This many are made to measure. Later ones rely only on what all launches have proved.
const TAILORED: usize = 2;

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
        let serving = self.0.iter().position(|(known, relied_on, _)| *known == key && proof.implies(relied_on));
        let position = serving.unwrap_or_else(|| {
            let earlier = self.0.iter().filter(|_| self.0.len() >= TAILORED);
            let relied_on = earlier.fold(proof.clone(), |proof, (_, other, _)| proof.common(other));
            let code = compile(&key, relied_on.clone());
            self.0.truncate(MOST - 1);
            self.0.insert(0, (key, relied_on, code));
            0
        });
        &mut self.0[position].2
    }
}
