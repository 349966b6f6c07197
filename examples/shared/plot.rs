//! SVG charts in one style.

use std::ops::Range;
use std::path::Path;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::Outcome;

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// Colours that stay apart for colour-blind readers.
pub const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(90, 90, 90),
];

/// Lets `draw` fill a white page, and writes it.
pub fn page(path: impl AsRef<Path>, size: (u32, u32), draw: impl FnOnce(&Area) -> Outcome) -> Outcome {
    let area = SVGBackend::new(path.as_ref(), size).into_drawing_area();
    area.fill(&WHITE)?;
    draw(&area)?;
    area.present().map_err(|error| format!("{}: {error}", path.as_ref().display()))?;
    println!("wrote {}", path.as_ref().display());
    Ok(())
}

/// A chart with a title and a label and range for each axis.
pub fn chart<'a, 'b>(
    area: &'a Area<'b>,
    title: &str,
    x: (&str, Range<f64>),
    y: (&str, Range<f64>),
) -> Outcome<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .caption(title, ("sans-serif", 20))
        .margin(14)
        .x_label_area_size(42)
        .y_label_area_size(62)
        .build_cartesian_2d(x.1, y.1)?;
    let short = |value: &f64| format!("{}", (value * 1e6).round() / 1e6 + 0.0);
    (chart.configure_mesh().x_desc(x.0).y_desc(y.0).x_labels(9).y_labels(7).label_style(("sans-serif", 15)))
        .x_label_formatter(&short)
        .y_label_formatter(&short)
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.08))
        .draw()?;
    Ok(chart)
}

/// Bars from `base` up to each point.
pub fn bars(
    chart: &mut Chart,
    points: impl IntoIterator<Item = (f64, f64)>,
    width: f64,
    base: f64,
    colour: RGBColor,
    label: &str,
) -> Outcome {
    let bar = |(x, y): (f64, f64)| Rectangle::new([(x - width / 2.0, base), (x + width / 2.0, y)], colour.filled());
    let key = move |(x, y)| Rectangle::new([(x + 7, y - 6), (x + 12, y + 6)], colour.filled());
    chart.draw_series(points.into_iter().filter(|point| point.1 > base).map(bar))?.label(label).legend(key);
    Ok(())
}

pub fn line(chart: &mut Chart, points: impl IntoIterator<Item = (f64, f64)>, colour: RGBColor, label: &str) -> Outcome {
    let style = colour.stroke_width(2);
    chart
        .draw_series(LineSeries::new(points, style))?
        .label(label)
        .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    Ok(())
}

pub fn legend<'a, 'b: 'a>(chart: &mut Chart<'a, 'b>, position: SeriesLabelPosition) -> Outcome {
    Ok(chart
        .configure_series_labels()
        .position(position)
        .label_font(("sans-serif", 15))
        .background_style(WHITE.mix(0.85))
        .draw()?)
}
