//! Tables of numbers, as spreadsheets, NumPy, pandas and MATLAB save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use basis_selection::nalgebra::{Complex, DMatrix};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Outcome;

/// How people write that a value is missing.
const MISSING: [&str; 7] = ["", "nan", "na", "n/a", "#n/a", "null", "-"];

/// The numbers of a file, laid out as they are there. None may be missing.
pub fn matrix(path: impl AsRef<Path>) -> Outcome<DMatrix<f64>> {
    Table::read(path)?.matrix()
}

/// Cells split by commas, semicolons, tabs or spaces. Empty lines, empty columns and lines that
/// start with `#` are left out, and the lines above the first number are headings.
pub struct Table {
    path: String,
    /// Each column's headings, joined by spaces; empty if it has none.
    pub names: Vec<String>,
    rows: Vec<Row>,
    decimal_comma: bool,
}

struct Row {
    line: usize,
    cells: Vec<String>,
}

impl Table {
    pub fn read(path: impl AsRef<Path>) -> Outcome<Self> {
        let path = path.as_ref();
        Self::from_file(path).map_err(|error| format!("{}: {error}", path.display()).into())
    }

    fn from_file(path: &Path) -> Outcome<Self> {
        let mut bytes = Vec::new();
        DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?).read_to_end(&mut bytes)?;
        if bytes.contains(&0) {
            return Err("this is not a text file; save the table as CSV".into());
        }
        let mut headings = split(&String::from_utf8_lossy(&bytes))?;
        let first = headings.iter().position(is_data);
        let mut rows = headings.split_off(first.ok_or("the file holds no numbers")?);

        let width = headings.last().map_or(0, |row| row.cells.len()).max(rows[0].cells.len());
        let filled = |row: &Row| row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if let Some(row) = rows.iter().find(|row| filled(row) > width) {
            let (line, count, first) = (row.line, filled(row), rows[0].line);
            return Err(format!("line {line} has {count} cells, but the table from line {first} has {width}").into());
        }
        // A title fills one cell, and says nothing of the columns.
        headings.retain(|row| row.cells.len() >= filled(&rows[0]) && filled(row) >= filled(&rows[0]).min(2));
        headings.iter_mut().chain(&mut rows).for_each(|row| row.cells.resize(width, String::new()));
        let used = |column: &usize| headings.iter().chain(&rows).any(|row| !row.cells[*column].is_empty());
        let columns: Vec<usize> = (0..width).filter(used).collect();
        let name = |&column: &usize| {
            headings.iter().map(|row| row.cells[column].as_str()).collect::<Vec<_>>().join(" ").trim().to_owned()
        };
        let names = columns.iter().map(name).collect();
        for row in &mut rows {
            row.cells = columns.iter().map(|&column| std::mem::take(&mut row.cells[column])).collect();
        }
        let decimal_comma = rows.iter().flat_map(|row| &row.cells).any(|cell| has_decimal_comma(cell));
        Ok(Self { path: path.display().to_string(), names, rows, decimal_comma })
    }

    /// Rows and columns, without the headings.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.names.len())
    }

    /// The column with this heading in any letter case, or with this number from one.
    pub fn column(&self, name: &str) -> Outcome<usize> {
        let wanted = name.trim().to_lowercase();
        let whole = self.names.iter().position(|name| name.to_lowercase() == wanted);
        let word = self.names.iter().position(|name| name.to_lowercase().split(' ').any(|word| word == wanted));
        let number = wanted.parse::<usize>().ok().filter(|number| (1..=self.names.len()).contains(number));
        let missing = || format!("{}: there is no column {name:?} among {:?}", self.path, self.names).into();
        whole.or(number.map(|number| number - 1)).or(word).ok_or_else(missing)
    }

    /// A column's heading, or else its number.
    pub fn label(&self, column: usize) -> String {
        if self.names[column].is_empty() { format!("column {}", column + 1) } else { self.names[column].clone() }
    }

    pub fn text(&self, row: usize, column: usize) -> &str {
        &self.rows[row].cells[column]
    }

    /// An error that names a cell and its place.
    pub fn complaint(&self, row: usize, column: usize, fault: &str) -> Box<dyn std::error::Error> {
        let (line, text) = (self.rows[row].line, self.text(row, column));
        format!("{}, line {line}, {}: {text:?} {fault}", self.path, self.label(column)).into()
    }

    /// A finite number, or `None` where the cell is empty or says that its value is missing.
    pub fn number(&self, row: usize, column: usize) -> Outcome<Option<f64>> {
        let text = self.text(row, column);
        if is_missing(text) {
            return Ok(None);
        }
        let fault = match self.with_decimal_point(text).map(|text| text.parse::<f64>()) {
            Some(Ok(number)) if number.is_finite() => return Ok(Some(number)),
            Some(Ok(_)) => "is not finite",
            None => "has a point, but other cells have decimal commas; save the numbers without thousands marks",
            _ if text.contains(',') => "is not a plain number; save it with a decimal point and no thousands marks",
            _ => "is not a number; correct it, or delete the line if it is not part of the table",
        };
        Err(self.complaint(row, column, fault))
    }

    /// A number that must not be missing.
    pub fn required(&self, row: usize, column: usize) -> Outcome<f64> {
        self.number(row, column)?.ok_or_else(|| self.complaint(row, column, "is a missing value, but one is needed"))
    }

    pub fn matrix(&self) -> Outcome<DMatrix<f64>> {
        self.collect(|row, column| self.required(row, column))
    }

    /// Also reads cells such as `1.5-2i` and `(1.5-2j)`.
    pub fn complex_matrix(&self) -> Outcome<DMatrix<Complex<f64>>> {
        self.collect(|row, column| {
            let text = self.with_decimal_point(self.text(row, column).trim_matches(['(', ')'])).unwrap_or_default();
            let number = text.replace("+-", "-").parse::<Complex<f64>>().ok().filter(|number| number.is_finite());
            number.map_or_else(|| self.required(row, column).map(Complex::from), Ok)
        })
    }

    fn collect<T: Copy + basis_selection::nalgebra::Scalar>(
        &self,
        cell: impl Fn(usize, usize) -> Outcome<T>,
    ) -> Outcome<DMatrix<T>> {
        let (rows, columns) = self.shape();
        let cells = (0..rows * columns).map(|at| cell(at / columns, at % columns)).collect::<Outcome<Vec<T>>>()?;
        Ok(DMatrix::from_row_slice(rows, columns, &cells))
    }

    fn with_decimal_point(&self, text: &str) -> Option<String> {
        let text = text.replace('−', "-");
        if self.decimal_comma { (!text.contains('.')).then(|| text.replace(',', ".")) } else { Some(text) }
    }
}

/// The lines that hold something, in cells.
fn split(text: &str) -> Outcome<Vec<Row>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_comment = |line: &str| line.starts_with("```") || (line.starts_with('#') && !is_spreadsheet_error(line));
    let lines: Vec<&str> = text.lines().map(|line| if is_comment(line) { "" } else { line }).collect();
    let filled = || lines.iter().filter(|line| !line.trim().is_empty());
    let is_usual = |mark: &u8| 2 * filled().filter(|line| line.as_bytes().contains(mark)).count() > filled().count();
    let (separator, lines): (u8, Vec<String>) = match b"\t;,".iter().copied().find(is_usual) {
        Some(separator) => (separator, lines.iter().map(|&line| line.to_owned()).collect()),
        None => (b' ', lines.iter().map(|line| line.split_ascii_whitespace().collect::<Vec<_>>().join(" ")).collect()),
    };
    // The reader would skip empty lines without counting them toward the next record.
    let text = lines.join(" \n");
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut rows = Vec::new();
    for record in reader.from_reader(text.as_bytes()).records() {
        let record = record?;
        let cells: Vec<String> = record.iter().map(str::to_owned).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row { line: record.position().map_or(0, |position| position.line() as usize), cells });
        }
    }
    Ok(rows)
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|missing| cell.eq_ignore_ascii_case(missing))
}

/// A row of missing values is data too, or the rows below it would shift. "Na" alone heads a column of sodium.
fn is_data(row: &Row) -> bool {
    let is_gap = |cell: &String| (is_missing(cell) && cell != "Na") || is_spreadsheet_error(cell);
    row.cells.iter().any(|cell| looks_numeric(cell)) || row.cells.iter().all(is_gap)
}

fn is_spreadsheet_error(line: &str) -> bool {
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"].iter().any(|error| line.starts_with(error))
}

/// Whether the cell is meant as a number or a date, rather than as a heading.
fn looks_numeric(cell: &str) -> bool {
    cell.trim_start_matches(['(', '+', '-', '−', '.']).starts_with(|first: char| first.is_ascii_digit())
        && cell.chars().all(|symbol| !symbol.is_alphabetic() || "eEijTZ".contains(symbol))
}

/// Whether the cell is a number whose comma cannot mark thousands, as that of 1,234 could.
fn has_decimal_comma(cell: &str) -> bool {
    cell.trim_start_matches(['-', '−']).split_once(',').is_some_and(|(whole, rest)| {
        let could_be_thousands = rest.len() == 3 && whole.len() <= 3 && whole != "0";
        !could_be_thousands && format!("{whole}.{rest}").parse::<f64>().is_ok()
    })
}
