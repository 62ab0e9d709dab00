use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{Assembly, Profile, vendor_names, vendors};

/// A file with one platform for each list of devices.
fn file(platforms: &[(&str, &[Value])]) -> String {
    let names: Vec<_> =
        platforms.iter().map(|(name, _)| json!({"CL_PLATFORM_NAME": name, "CL_PLATFORM_VENDOR": name})).collect();
    let devices: Vec<_> = platforms.iter().map(|(_, devices)| json!({"online": devices})).collect();
    json!({"platforms": names, "devices": devices}).to_string()
}

fn device(name: &str, device_type: u64, vendor_id: u64) -> Value {
    json!({"CL_DEVICE_NAME": name, "CL_DEVICE_TYPE": {" raw ": device_type}, "CL_DEVICE_VENDOR_ID": vendor_id})
}

#[test]
fn each_vendor_has_a_whole_profile_that_survives_its_setting() {
    for name in vendor_names() {
        let profile = Profile::load(&name.to_uppercase()).unwrap();
        assert_eq!(profile.to_setting(), name);
        let traits = &profile.traits;
        assert!(traits.sub_group_size.and(traits.lockstep).is_some() && traits.options.is_some(), "{name}");
        assert!(profile.has_image_format("CL_RGBA", "CL_FLOAT") && !profile.has_image_format("CL_ABGR", "CL_FLOAT"));
        let unnamed = Profile { vendor: None, ..profile };
        assert_eq!(Profile::load(&unnamed.to_setting()).unwrap(), unnamed);
    }
}

#[test]
fn the_first_gpu_is_chosen_unless_a_name_is_given() {
    let text = file(&[
        ("PoCL", &[device("Xeon", 2, 0x8086)]),
        ("None", &[]),
        ("Two", &[device("A", 4, 1), device("B", 4, 1)]),
    ]);
    let chosen =
        |wanted| Profile::parse(&text, wanted).map(|profile| (profile.name().to_owned(), profile.passed_over.len()));
    assert_eq!(chosen("").unwrap(), ("A".into(), 2));
    assert_eq!(chosen("two b").unwrap(), ("B".into(), 0));
    assert_eq!(chosen("pocl").unwrap(), ("Xeon".into(), 0));
    assert!(chosen("Abacus").unwrap_err().to_string().ends_with("there are `Xeon`, `A`, `B`"));
}

#[test]
fn traits_come_from_the_vendor_of_the_hardware_and_of_the_driver() {
    let traits = |platform, device| Profile::parse(&file(&[(platform, &[device])]), "").unwrap().traits;
    let mut navi = device("gfx1030", 4, 0x1002);
    navi["CL_DEVICE_WAVEFRONT_WIDTH_AMD"] = 32.into();
    let own = traits("Advanced Micro Devices, Inc.", navi.clone());
    assert_eq!((own.sub_group_size, own.lockstep, own.assembly), (Some(32), Some(true), Some(Assembly::Amdgcn)));
    assert!(
        ["__gfx1030__", "__GFX10__", "__AMDGCN__"].iter().all(|name| own.macros.as_ref().unwrap().contains_key(*name))
    );
    let mesa = traits("Mesa/X.org", navi);
    assert_eq!((mesa.lockstep, mesa.assembly, mesa.macros), (Some(true), None, None));
    assert_eq!(traits("Intel(R) Corporation", device("Xeon", 2, 0x8086)).lockstep, None);
}

#[test]
fn a_bad_file_gets_its_cause() {
    let with = |key: &str, value: Value| {
        let mut device = device("A", 4, 1);
        device[key] = value;
        file(&[("P", &[device])])
    };
    let with_traits =
        |traits: &str| with("CL_DEVICE_TYPE", 4.into()).replacen('{', &format!("{{\"clsan\": {traits},"), 1);
    for (text, cause) in [
        (" \n".into(), "is empty"),
        ("Number of platforms 1".into(), "not JSON"),
        ("{\n\"platforms\": [".into(), "ends too early, at line 2"),
        ("{\"a\": 0x10}".into(), "line 1 column"),
        ("{\"findings\": []}".into(), "no list of `platforms`"),
        (file(&[("P", &[])]), "lists no device"),
        (with("CL_DEVICE_NAME", Value::Null), "has no `CL_DEVICE_NAME`"),
        (with("CL_DEVICE_LOCAL_MEM_SIZE", "48K".into()), "`CL_DEVICE_LOCAL_MEM_SIZE` in the file is \"48K\""),
        (with("CL_DEVICE_MAX_WORK_GROUP_SIZE", 0.into()), "above 0"),
        (with_traits(r#"{"lockstepp": true}"#), "unknown field `lockstepp`"),
        (with_traits(r#"{"sub_group_size": 48}"#), "is 48"),
        (with_traits(r##"{"macros": {"A": "1\n#include <x>"}}"##), "one line"),
    ] {
        let error = Profile::parse(&text, "").unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Profile::parse(&with("CL_DEVICE_LOCAL_MEM_SIZE", "<get size : error -30>".into()), "").is_ok());
    assert!(Profile::load("nvida").unwrap_err().to_string().ends_with("did you mean `nvidia`?"));
}

#[test]
fn a_file_from_powershell_reads_like_a_clean_one() {
    let text = vendors::find("amd").unwrap().1;
    let saved: Vec<u8> =
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("my #1 card.json");
    std::fs::write(&path, saved).unwrap();
    for suffix in ["", "#gfx"] {
        assert_eq!(Profile::load(&format!("{}{suffix}", path.display())).unwrap(), Profile::parse(text, "").unwrap());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_survives_its_setting(at in 0..4000_usize, cut in 0..12_usize, new in "[-0-9\",:\\[\\]{}é]{0,3}") {
        let text = vendors::find("amd").unwrap().1;
        let at = at % (text.len() - cut);
        if let Ok(profile) = Profile::parse(&format!("{}{new}{}", &text[..at], &text[at + cut..]), "") {
            prop_assert_eq!(Profile::load(&profile.to_setting()).unwrap(), profile);
        }
    }
}
