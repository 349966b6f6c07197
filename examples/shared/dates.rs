//! Dates whose order of day and month cannot be mistaken.

/// Days since 1970 of `2024-01-31`, `2024/01/31`, `20240131`, `31.01.2024` or `2024-01`. A time may
/// follow, as in `2024-01-31T08:30:15.5+01:00`.
pub fn days(text: &str) -> Option<f64> {
    let (date, time) = text.split_once(['T', ' ']).unwrap_or((text, "00:00"));
    let fields: Vec<&str> = match date.split(['-', '/']).collect::<Vec<_>>()[..] {
        [digits] if digits.len() == 8 && !digits.contains('.') => {
            vec![digits.get(..4)?, digits.get(4..6)?, digits.get(6..)?]
        }
        [dotted] => dotted.rsplit('.').collect(),
        [year, month] => vec![year, month, "1"],
        ref fields => fields.to_vec(),
    };
    let [year, month, day] = fields.iter().map(|field| field.parse().ok()).collect::<Option<Vec<i32>>>()?[..] else {
        return None;
    };
    if !(1500..=2500).contains(&year) || !(1..=12).contains(&month) {
        return None;
    }
    let (first, next) = (first_of_month(year, month), first_of_month(year, month + 1));
    (1..=next - first).contains(&day).then_some(f64::from(first + day - 1) + universal_seconds(time)? / 86_400.0)
}

/// Seconds since midnight of `08:30` or `08:30:15.5`.
pub fn seconds(text: &str) -> Option<f64> {
    match text.split(':').map(|field| field.trim().parse().ok()).collect::<Option<Vec<f64>>>()?[..] {
        [hours, minutes] => Some(3600.0 * hours + 60.0 * minutes),
        [hours, minutes, seconds] => Some(3600.0 * hours + 60.0 * minutes + seconds),
        _ => None,
    }
}

fn universal_seconds(time: &str) -> Option<f64> {
    match (time.split_once('+'), time.split_once('-')) {
        (Some((local, zone)), _) => Some(seconds(local)? - seconds(zone)?),
        (_, Some((local, zone))) => Some(seconds(local)? + seconds(zone)?),
        _ => seconds(time.trim_end_matches('Z')),
    }
}

/// Counts years from March, so that a leap day comes last.
fn first_of_month(year: i32, month: i32) -> i32 {
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719_468
}
