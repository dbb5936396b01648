/// The length of one unit in metres.
///
/// ```
/// assert_eq!(convert::metres("ft"), Some(0.3048));
/// ```
pub fn metres(unit: &str) -> Option<f64> {
    match unit {
        "km" => Some(1000.0),
        "ft" => Some(0.3048),
        "mi" => Some(1609.344),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn knows_kilometres() {
        assert_eq!(super::metres("km"), Some(1000.0));
    }
}
