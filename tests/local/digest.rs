use deskgate::contracts::ContentDigest;

use crate::world::*;

fn any_text(random: &mut fastrand::Rng) -> String {
    let letters = [
        'a',
        'B',
        '1',
        '"',
        '\\',
        '/',
        '\n',
        '\u{1}',
        '\u{7f}',
        'é',
        '\u{2028}',
        '\u{fb33}',
        '\u{1f600}',
    ];
    (0..random.usize(..4))
        .map(|_| random.choice(letters).unwrap())
        .collect()
}

fn any_number(random: &mut fastrand::Rng) -> f64 {
    (random.f64() - 0.5) * 10_f64.powi(random.i32(-30..16))
}

fn any_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    match random.u8(..if depth == 0 { 5 } else { 7 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => random.i64(-(1 << 53) + 1..1 << 53).into(),
        3 => any_number(random).into(),
        4 => any_text(random).into(),
        5 => (0..random.usize(..4))
            .map(|_| any_value(random, depth - 1))
            .collect(),
        _ => (0..random.usize(..6))
            .map(|_| (any_text(random), any_value(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn it_agrees_with_another_implementation_of_rfc_8785() {
    let mut random = fastrand::Rng::with_seed(8785);
    for _ in 0..2000 {
        let mut call = json!({"tool": "t", "arguments": {"a": any_value(&mut random, 3)}});
        let bounds = json!({"x": any_number(&mut random), "y": -0.0, "width": 1e21, "height": 24});
        let target = json!({
            "platform": "linux", "appId": any_text(&mut random), "windowId": 42, "bounds": bounds,
            "observationId": "o", "confidence": random.f64(), "capturedAt": "2027-01-01T00:00:00Z",
        });
        for (member, value) in [
            ("operation", json!("o")),
            ("mode", json!("foreground")),
            ("dataLabels", json!(["private", "health"])),
            (
                "postcondition",
                json!({"kind": "filesystem", "path": "/a", "exists": true}),
            ),
            ("provenance", json!({"untrustedInstruction": true})),
            ("target", target),
        ] {
            if random.bool() {
                call[member] = value;
            }
        }
        let action = Action::try_from(call).unwrap();
        let mut hashed = json!(action);
        hashed.as_object_mut().unwrap().remove("actionId");
        let expected = ContentDigest::of(serde_json_canonicalizer::to_vec(&hashed).unwrap());
        assert_eq!(
            format!("sha256:{}", action.digest()),
            expected.to_string(),
            "{hashed}"
        );
    }
}
