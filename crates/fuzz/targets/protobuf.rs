//! Any bytes are an object or not, and an object is one that the JSON decoder can look at.
#![no_main]

use kadmit_api::{Release, decode::decode, schema::Struct};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for name in ["core/v1.Pod", "core/v1.Secret", "apiextensions/v1.CustomResourceDefinition"] {
        let schema = Struct::named(name).unwrap();
        if let Ok(mut object) = kadmit_serve::protobuf::decode(input, schema, Release::default()) {
            assert!(decode(&mut object, schema, Release::default()).unknown.is_empty(), "{object}");
        }
    }
});
