//! Dictionaries and codes through serde, in a format that describes itself and in one that does not.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{every_kind, scattered};
use crate::common::*;

for_all_scalars!(dictionaries_and_codes_come_back_as_they_were);

fn bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_slice(value, &mut vec![0; 1 << 21]).unwrap().to_vec()
}

fn round_trips<V: Serialize + DeserializeOwned>(value: &V) -> [V; 2] {
    [
        serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap(),
        postcard::from_bytes(&bytes(value)).unwrap(),
    ]
}

fn dictionaries_and_codes_come_back_as_they_were<T: Scalar>() {
    let mut rng = rng(1);
    let [_, sparse, _] = every_kind(&scattered::<T>(64, 1100, 3, &mut rng));
    let mut a = gaussian::<T>(64, 6, &mut rng);
    a.column_mut(1).scale_mut(nalgebra::convert(if is_single::<T>() { 1e-20 } else { 1e100 }));
    let dense = Dictionary::new(a).unwrap().with_groups(&[4, 1, 4, 2, 2, 9]).unwrap().with_fixed(&[5]).unwrap();
    let (dct, kernels) = (Dictionary::dct(64, 64).unwrap(), gaussian::<T>(5, 2, &mut rng));
    let union = Dictionary::union(&[Dictionary::gabor(64, 16, 4).unwrap(), dense.clone()]).unwrap();
    let (product, convolution) = (Dictionary::product(&dct, &dense), Dictionary::convolution(64, &kernels));
    let signals = gaussian::<T>(64, 3, &mut rng);
    for dict in [dense, sparse, dct, union, product.unwrap(), convolution.unwrap()] {
        let codes = Ormp::default().select_batch(&dict, &signals, Stop::Sparsity(2)).unwrap();
        assert_eq!(round_trips(&codes), [codes.clone(), codes.clone()]);
        for copy in round_trips(&dict) {
            assert_eq!((format!("{copy:?}"), copy.group_labels()), (format!("{dict:?}"), dict.group_labels()));
            assert_eq!((copy.to_matrix(), copy.atom_info(1)), (dict.to_matrix(), dict.atom_info(1)));
            assert_eq!(Ormp::default().select_batch(&copy, &signals, Stop::Sparsity(2)).unwrap(), codes);
        }
    }
}

const DENSE: &str = r#"{"version":1,"columns":{"dense":{"rows":2,"columns":2,"values":{"f64":[1.0,0.0,3.0,4.0]}}},"groups":null,"fixed":[0]}"#;
const DCT: &str =
    r#"{"version":1,"columns":{"recipe":{"dct":{"samples":4096,"atoms":8192}}},"groups":null,"fixed":[]}"#;
const SPARSE: &str = r#"{"version":1,"columns":{"sparse":{"rows":70000,"starts":[0,1,2],"indices":[5,9],"values":{"f64":[1.0,2.0]}}},"groups":[0,0],"fixed":[]}"#;
const CODES: &str = r#"{"version":1,"samples":2,"coefficients":{"rows":3,"starts":[0,1],"indices":[2],"values":{"f64":[2.0]}},"reports":[[0.5,"BudgetReached",null]]}"#;

#[test]
fn version_1_is_as_documented() {
    for text in [DENSE, DCT, SPARSE] {
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Dictionary<f64>>(text).unwrap()).unwrap(), text);
    }
    let codes: Codes<f64> = serde_json::from_str(CODES).unwrap();
    assert_eq!((codes.to_dense(), serde_json::to_string(&codes).unwrap()), (dmatrix![0.0; 0.0; 2.0], CODES.into()));
}

#[test]
fn damage_is_named() {
    let nested = r#"{"version":1,"columns":{"recipe":{"union":["#.repeat(20);
    for (text, cause) in [
        (DENSE.replace(":1,", ":2,").replace("dense", "novel"), "version 2"),
        (DENSE.replace("3.0,", ""), "3 values"),
        (DENSE.replace("f64", "f32"), "f32, not f64"),
        (DENSE.replace("[0]", "[2]"), "fixed column"),
        (DCT.replace("4096", "0"), "at least one row"),
        (SPARSE.replace("[0,1,2]", "[0,7,2]"), "starts"),
        (SPARSE.replace("70000", "9"), "bounds"),
        (SPARSE.replace("[0,0]", "[0]"), "group labels"),
        (nested, "nested"),
    ] {
        let error = serde_json::from_str::<Dictionary<f64>>(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
    assert!(serde_json::from_str::<Codes<f64>>(&CODES.replace("]]", r#"],[0.0,"ExactFit",null]]"#)).is_err());
    let operator = Dictionary::from_operator(Opaque(DMatrix::<f64>::identity(300, 300))).unwrap();
    assert!(serde_json::to_string(&operator).unwrap_err().to_string().contains("operator"));
}

#[test]
fn no_damaged_byte_causes_a_panic() {
    fn damage<V: Serialize + DeserializeOwned>(text: &str, exercise: impl Fn(V)) {
        let (original, mut refused) = (bytes(&serde_json::from_str::<V>(text).unwrap()), 0);
        for (at, byte) in (0..original.len()).flat_map(|at| [0, 1, 2, 3, 9, 0x7f, 0xff].map(|byte| (at, byte))) {
            let mut damaged = original.clone();
            damaged[at] = byte;
            refused += postcard::from_bytes(&damaged).map(&exercise).map_or(1, |()| 0);
            assert!(postcard::from_bytes::<V>(&original[..at]).is_err());
        }
        assert!(refused > 20);
    }
    for text in [DENSE, SPARSE] {
        damage(text, |dict: Dictionary<f64>| drop(select(&dict, vec![1.0; dict.signal_len()], Stop::Sparsity(1))));
    }
    damage(CODES, |codes: Codes<f64>| drop((codes.to_csc(), codes.try_to_dense())));
}
