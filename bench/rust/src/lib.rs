//! Small tasks, each of which exercises a real crate.
use quote::ToTokens;

/// Repeatable pseudo-random text.
pub struct Words(pub u64);

impl Words {
    fn number(&mut self, below: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % below
    }

    fn word(&mut self) -> String {
        let letters = (0..2 + self.number(7)).map(|_| (b'a' + self.number(26) as u8) as char);
        letters.collect::<String>() + "x"
    }

    /// Lines of the forms, with a word in place of each @ and a number in place of each %.
    fn lines(&mut self, count: usize, forms: &[&str]) -> String {
        let mut text = String::new();
        for _ in 0..count {
            for letter in forms[self.number(forms.len() as u64) as usize].chars() {
                match letter {
                    '@' => text += &self.word(),
                    '%' => text += &(1 + self.number(999)).to_string(),
                    _ => text.push(letter),
                }
            }
            text.push('\n');
        }
        text
    }
}

pub fn search(words: &mut Words) -> usize {
    let text = words.lines(200, &["@ @ %", "@=%.%", "é@ (@)"]);
    let patterns = words.lines(4, &[r"(\w+)=(\d+)", r"(?i)@|@", r"\b[a-f]+x\b", r"\((.*?)\)"]);
    let count = |pattern| regex::Regex::new(pattern).unwrap().captures_iter(&text).count();
    patterns.lines().map(count).sum()
}

pub fn json(words: &mut Words) -> usize {
    let items = words.lines(200, &[r#"{"@": [%, -%.%e1, null]},"#, r#""@\n\u00e9","#, "true,"]);
    let value: serde_json::Value = serde_json::from_str(&format!("[{items}0]")).unwrap();
    serde_json::to_string_pretty(&value).unwrap().len()
}

pub fn parse_rust(words: &mut Words) -> usize {
    let forms = [
        "pub struct T@<A: Clone> { @: Vec<A>, @: [u8; %] }",
        "fn f@(@: &str) -> u32 { match @(%) { Some(@) if @ > % => @.@()?, _ => % * % } }",
        "impl<'a> T@ for &'a T@ { fn f@(&self) { for @ in 0..% { let @ = |@| @ + 1; } } }",
        "#[derive(Debug)] enum E@ { A@(u8), B@ { @: f32 } }",
        "use m@::{@, @ as @};",
    ];
    syn::parse_file(&words.lines(40, &forms)).map_or(0, |file| {
        format!("{:?}", file.clone()).len() + file.to_token_stream().to_string().len()
    })
}

pub fn config(words: &mut Words) -> usize {
    let text = words.lines(100, &["[@%.@]", "@% = \"@\"", "@% = [%, %]", "@% = { @ = %.% }"]);
    text.parse::<toml::Value>().map_or(0, |value| value.to_string().len())
}

pub fn markdown(words: &mut Words) -> usize {
    let forms = ["# @", "", "- *@* `@`", "> [@](@) **@**", "%. @ &amp; <b>@</b>", "    @"];
    let mut page = String::new();
    pulldown_cmark::html::push_html(&mut page, pulldown_cmark::Parser::new(&words.lines(300, &forms)));
    page.len()
}

pub fn table(words: &mut Words) -> usize {
    let text = words.lines(300, &["@,%,%.%", "\"@, @\",%,%"]);
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in csv::Reader::from_reader(text.as_bytes()).deserialize::<(String, u32, f64)>() {
        writer.serialize(row.unwrap()).unwrap();
    }
    writer.into_inner().unwrap().len()
}

pub fn links(words: &mut Words) -> usize {
    let text = words.lines(100, &["https://@.example:%/@/../@?@=%#@", "file:///@ @", "ws://ü@.test"]);
    let joined = |link| url::Url::parse(link).and_then(|url| url.join("../up"));
    text.lines().flat_map(joined).map(|url| url.query_pairs().count()).sum()
}

pub fn versions(words: &mut Words) -> usize {
    let wanted = semver::VersionReq::parse(words.lines(1, &[">=%.%, <%", "^%", "~%.%"]).trim()).unwrap();
    let text = words.lines(200, &["%.%.%", "%.%.%-@.%+@"]);
    let mut all: Vec<_> = text.lines().flat_map(semver::Version::parse).collect();
    all.sort();
    all.iter().filter(|version| wanted.matches(version)).count()
}
