fn describe(unit: &str) -> String {
    match convert::metres(unit) {
        Some(metres) => format!("1 {unit} is {metres} m"),
        None => format!("{unit} is no unit"),
    }
}

fn main() {
    for unit in std::env::args().skip(1) {
        println!("{}", describe(&unit));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn refuses_other_words() {
        assert_eq!(super::describe("yes"), "yes is no unit");
    }
}
