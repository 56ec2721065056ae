//! Random strings near each format, and random patterns.

use super::random::Random;

const UUIDS: &[&str] = &[
    "123e4567-e89b-32d3-a456-426614174000",
    "123E4567E89B42D3B456426614174000",
    "123e4567-e89b-52d3-8456426614174000",
];
const ISBNS: &[&str] = &["0321751043", "0-8044-2957-X", "978-0321751041", "978 0 306 40615 7"];
const ADDRESSES: &[&str] = &[
    "192.0.2.1",
    "010.0.0.255",
    "::1",
    "2001:db8::1",
    "::ffff:1.2.3.4",
    "1:2:3:4:5:6:7:8",
    "1:2:3:4:5:6:7::",
];

/// Each format, enforced or not, with strings on or near its edge.
pub const FORMATS: &[(&str, &[&str])] = &[
    ("date", &["2024-02-29", "1999-12-31", "0000-01-01"]),
    (
        "date-time",
        &["2024-01-31T12:00:00Z", "2024-01-31t23:59:59.123+01:00", "2024-01-31T00:00:00-00:00"],
    ),
    (
        "duration",
        &["1h30m", "0", "-1.5s", ".5us", "3 days", "1w 2d", "9223372036854775807ns", "1µs"],
    ),
    ("byte", &["aGVsbG8=", "YQ==", "a+/0"]),
    (
        "uri",
        &[
            "https://u:p@example.com:80/a%20b?q#f",
            "/path",
            "urn:a:b",
            "http://[::1]:8/",
            "*",
            "a://[fe80::1%25en0]",
            "//h/p",
        ],
    ),
    (
        "email",
        &[
            "a.b@example.com",
            "A B <a@b>",
            "\"a b\"@c",
            "a@b (c)",
            "g: a@b;",
            "a@[1.2.3.4]",
            "é@é",
            "\"A\" <a@b>",
        ],
    ),
    ("hostname", &["example.com", "a", "a-b", "a-b.c-d.ef", "localhost", "é$.éé", "1.2.ab"]),
    ("ipv4", ADDRESSES),
    ("ipv6", ADDRESSES),
    ("cidr", &["192.0.2.0/24", "10.0.0.1/032", "::/0", "2001:db8::/128", "::ffff:1.2.3.4/100"]),
    ("mac", &["00:00:5e:00:53:01", "00-00-5E-00-53-01-02-03", "0000.5e00.5301"]),
    ("uuid", UUIDS),
    ("uuid3", UUIDS),
    ("uuid4", UUIDS),
    ("uuid5", UUIDS),
    ("isbn", ISBNS),
    ("isbn10", ISBNS),
    ("isbn13", ISBNS),
    (
        "creditcard",
        &[
            "4111 1111 1111 1111",
            "378282246310005",
            "30569309025904",
            "6011-1111-1111-1117",
            "3530111333300000",
        ],
    ),
    ("ssn", &["000-12-3456", "000 12 3456", "000123456"]),
    ("hexcolor", &["#fc0", "FFCC00"]),
    ("rgbcolor", &["rgb(255,204,0)", "rgb( 1 , 20 , 199 )"]),
    ("bsonobjectid", &["507f1f77bcf86cd799439011"]),
    ("password", &["a"]),
    ("url", &["a b"]),
    ("k8s-short-name", &["a-b", "A"]),
];

/// A sample with up to two characters added, removed or replaced.
pub fn mutated(random: &mut Random, samples: &[&str]) -> String {
    let mut text: Vec<char> = random.pick(samples).chars().collect();
    let alphabet: Vec<char> =
        "0123569afzTX.-:/@%[]<>()\"\\,;+=#? \t\né".chars().chain(text.clone()).collect();
    for _ in 0..random.below(3) {
        let at = random.below(text.len() + 1);
        let end = text.len().min(at + random.below(2));
        let inserted = random.percent(70).then(|| random.pick(&alphabet));
        text.splice(at..end, inserted);
    }
    text.into_iter().collect()
}

pub fn pattern(random: &mut Random) -> String {
    const COMMON: &str =
        r"a a b A k é 1 - . ^ $ | * + ? [a-c] [^a] (a|b) (?:ab) \d \w \s \b {2} {1,2}";
    const RARE: &str = r"( ) (?: (?i) (?i: (?s) (?m) (?U) (?-i) (?i-) (?) (?P<n> (?<n> (?P=n) (?x) (?# [ [^ ] [] [\w-.] [a-\d] { } {,2} {2,} {0} {01} {2,1} {1000} {1001} *? \ \B \A \z \Z \D \W \S \Q \E \pL \p{Lu} \P{^Ll} \p{Latin} \p{latin} \p{Latn} \p{Letter} \p{Any} \p{Cs}  \p{Uppercase_Letter} \p{LC} \p{Cn} \p{ASCII} \p{IsL} \p{Thai} \p{Alpha} \pX \0 \1 \12 \8 \x41 \x{e9} \x{d800} \x4 \u0041 \n \e \- \_ \< \é \C \h [:alpha:] [[:^upper:]] [[:foo:]] && ~~ -- #";
    (0..=random.below(5))
        .map(|_| if random.percent(65) { random.word(COMMON) } else { random.word(RARE) })
        .collect()
}

/// A short string of the characters that [`pattern`] uses.
pub fn subject(random: &mut Random) -> String {
    random.several(4, |random| {
        random.pick(&[
            'a', 'a', 'b', 'A', 'é', 'É', '1', '-', ' ', '\n', '\u{b}', '{', '&', '\u{212A}', '٣',
        ])
    })
}
