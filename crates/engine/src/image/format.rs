//! Channel orders and channel types: which exist, which go together, and what they are called.

use std::fmt;
use std::sync::LazyLock;

use clsan_ir::TexelType;

/// A channel order and a channel type, by OpenCL's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub order: u32,
    pub channel_type: u32,
}

/// Declares OpenCL's numbers for one half of a format, and their names.
macro_rules! numbered {
    ($module:ident { $($name:ident = $number:literal,)* }) => {
        #[allow(non_upper_case_globals, reason = "OpenCL spells them so")]
        pub mod $module {
            $(pub const $name: u32 = $number;)*

            pub(super) const NAMES: &[(u32, &str)] = &[$(($number, concat!("CL_", stringify!($name)))),*];
        }
    };
}

numbered!(order {
    R = 0x10B0,
    A = 0x10B1,
    RG = 0x10B2,
    RA = 0x10B3,
    RGB = 0x10B4,
    RGBA = 0x10B5,
    BGRA = 0x10B6,
    ARGB = 0x10B7,
    INTENSITY = 0x10B8,
    LUMINANCE = 0x10B9,
    Rx = 0x10BA,
    RGx = 0x10BB,
    RGBx = 0x10BC,
    DEPTH = 0x10BD,
    sRGB = 0x10BF,
    sRGBx = 0x10C0,
    sRGBA = 0x10C1,
    sBGRA = 0x10C2,
    ABGR = 0x10C3,
});

numbered!(channel_type {
    SNORM_INT8 = 0x10D0,
    SNORM_INT16 = 0x10D1,
    UNORM_INT8 = 0x10D2,
    UNORM_INT16 = 0x10D3,
    UNORM_SHORT_565 = 0x10D4,
    UNORM_SHORT_555 = 0x10D5,
    UNORM_INT_101010 = 0x10D6,
    SIGNED_INT8 = 0x10D7,
    SIGNED_INT16 = 0x10D8,
    SIGNED_INT32 = 0x10D9,
    UNSIGNED_INT8 = 0x10DA,
    UNSIGNED_INT16 = 0x10DB,
    UNSIGNED_INT32 = 0x10DC,
    HALF_FLOAT = 0x10DD,
    FLOAT = 0x10DE,
    UNORM_INT_101010_2 = 0x10E0,
});

/// What the bits of a channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    SignedNormal,
    UnsignedNormal,
    Signed,
    Unsigned,
    Float,
}

/// How a pixel's bits are shared among its channels.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    /// Each channel has this many bits, and the first channel comes first in memory.
    Even(u32),
    /// The channels share one integer of this many bytes. Each is given by its lowest bit and its width.
    Packed(usize, &'static [(u32, u32)]),
}

/// The lane number of a padding channel, which holds no part of a colour.
pub(super) const PADDING: usize = 4;

impl Format {
    /// The formats that images can have.
    pub fn supported() -> &'static [Format] {
        use order::*;
        static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
            [RGBA, BGRA, ARGB, ABGR, R, A, RG, RA, INTENSITY, LUMINANCE, RGB, DEPTH, sRGBA, sBGRA]
                .into_iter()
                .flat_map(|order| {
                    channel_type::NAMES.iter().map(move |&(channel_type, _)| Format { order, channel_type })
                })
                .filter(|format| format.pixel_size().is_some())
                .collect()
        });
        &FORMATS
    }

    /// `None` when OpenCL has no such order or type, or does not let them go together.
    pub fn pixel_size(self) -> Option<usize> {
        let channels = self.channels()?;
        let (_, packing) = self.storage()?;
        self.is_allowed().then_some(match packing {
            Packing::Even(bits) => channels.len() * bits as usize / 8,
            Packing::Packed(bytes, _) => bytes,
        })
    }

    pub fn order_name(self) -> Option<&'static str> {
        name_in(order::NAMES, self.order)
    }

    pub fn type_name(self) -> Option<&'static str> {
        name_in(channel_type::NAMES, self.channel_type)
    }

    /// Bit `i` is set when lane `i` of a colour is kept in the pixel.
    pub fn stored_lanes(self) -> u8 {
        self.channels().unwrap_or_default().iter().fold(0, |lanes, lane| lanes | 1 << lane) & 0xF
    }

    /// The family of image functions that is defined for this format. `Half` goes wherever `Float` does.
    pub(super) fn texel(self) -> TexelType {
        match self.storage() {
            Some((Encoding::Signed, _)) => TexelType::Signed,
            Some((Encoding::Unsigned, _)) => TexelType::Unsigned,
            _ => TexelType::Float,
        }
    }

    pub(crate) fn is_srgb(self) -> bool {
        (order::sRGB..=order::sBGRA).contains(&self.order)
    }

    /// For each channel, in memory order, the lane of a colour that it holds.
    pub(crate) fn channels(self) -> Option<&'static [usize]> {
        Some(match self.order {
            order::R | order::INTENSITY | order::LUMINANCE | order::DEPTH => &[0],
            order::A => &[3],
            order::RG => &[0, 1],
            order::RA => &[0, 3],
            order::Rx => &[0, PADDING],
            order::RGx => &[0, 1, PADDING],
            order::RGB | order::sRGB => &[0, 1, 2],
            order::RGBx | order::sRGBx => &[0, 1, 2, PADDING],
            order::RGBA | order::sRGBA => &[0, 1, 2, 3],
            order::BGRA | order::sBGRA => &[2, 1, 0, 3],
            order::ARGB => &[3, 0, 1, 2],
            order::ABGR => &[3, 2, 1, 0],
            _ => return None,
        })
    }

    pub(super) fn storage(self) -> Option<(Encoding, Packing)> {
        use Encoding::*;
        use Packing::*;
        use channel_type::*;
        Some(match self.channel_type {
            SNORM_INT8 => (SignedNormal, Even(8)),
            SNORM_INT16 => (SignedNormal, Even(16)),
            UNORM_INT8 => (UnsignedNormal, Even(8)),
            UNORM_INT16 => (UnsignedNormal, Even(16)),
            UNORM_SHORT_565 => (UnsignedNormal, Packed(2, &[(11, 5), (5, 6), (0, 5)])),
            UNORM_SHORT_555 => (UnsignedNormal, Packed(2, &[(10, 5), (5, 5), (0, 5)])),
            UNORM_INT_101010 => (UnsignedNormal, Packed(4, &[(20, 10), (10, 10), (0, 10)])),
            UNORM_INT_101010_2 => (UnsignedNormal, Packed(4, &[(22, 10), (12, 10), (2, 10), (0, 2)])),
            SIGNED_INT8 => (Signed, Even(8)),
            SIGNED_INT16 => (Signed, Even(16)),
            SIGNED_INT32 => (Signed, Even(32)),
            UNSIGNED_INT8 => (Unsigned, Even(8)),
            UNSIGNED_INT16 => (Unsigned, Even(16)),
            UNSIGNED_INT32 => (Unsigned, Even(32)),
            HALF_FLOAT => (Float, Even(16)),
            FLOAT => (Float, Even(32)),
            _ => return None,
        })
    }

    fn is_allowed(self) -> bool {
        use channel_type::*;
        let three_packed = matches!(self.channel_type, UNORM_SHORT_565 | UNORM_SHORT_555 | UNORM_INT_101010);
        match self.order {
            order::RGB | order::RGBx => three_packed,
            _ if three_packed => false,
            _ if self.channel_type == UNORM_INT_101010_2 => self.order == order::RGBA,
            _ if self.is_srgb() => self.channel_type == UNORM_INT8,
            order::BGRA | order::ARGB | order::ABGR => matches!(self.storage(), Some((_, Packing::Even(8)))),
            order::INTENSITY | order::LUMINANCE => self.texel() == TexelType::Float,
            order::DEPTH => matches!(self.channel_type, UNORM_INT16 | FLOAT),
            _ => true,
        }
    }
}

fn name_in(names: &[(u32, &'static str)], number: u32) -> Option<&'static str> {
    names.iter().find(|(known, _)| *known == number).map(|&(_, name)| name)
}

/// As a program writes it: `{CL_RGBA, CL_UNORM_INT8}`.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let spell = |name: Option<&str>, number: u32| name.map_or_else(|| format!("{number:#x}"), str::to_owned);
        write!(f, "{{{}, {}}}", spell(self.order_name(), self.order), spell(self.type_name(), self.channel_type))
    }
}
