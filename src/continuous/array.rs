//! The family of plane waves at an array of sensors.

use std::f64::consts::TAU;
use std::ops::Range;

use nalgebra::{Vector3, vector};
use num_complex::Complex;

use super::family::Family;
use super::grid::{require_finite, require_range};
use super::waves::turn;
use crate::Error;
use crate::error::require;

/// Plane waves exp(+2πi·p·u) at sensors p, from the direction u = (sin a·cos e, cos a·cos e, sin e).
///
/// The first parameter is the azimuth a, in degrees from the y axis toward the x axis, so a line
/// along x has its broadside at 0°. A range of 360° wraps around. The elevation e is zero unless it is
/// made a second parameter. Choose ranges that the array can tell apart: a line sees the same from
/// either side, and a plane from above and below.
#[derive(Clone, Debug)]
pub struct SensorArray {
    /// From the centre of the array.
    positions: Vec<Vector3<f64>>,
    ranges: Vec<Range<f64>>,
}

impl SensorArray {
    /// Sensors at these positions, in wavelengths: each is x, or x and y, or x, y and z. Phases are
    /// relative to the mean position.
    ///
    /// # Errors
    /// If a position is not finite, if no two differ, or if the range is empty or wider than 360°.
    pub fn new<const N: usize>(positions: &[[f64; N]], azimuths: Range<f64>) -> Result<Self, Error> {
        require((1..=3).contains(&N), "the number of a sensor's coordinates", N, "1, 2 or 3")?;
        let padded = |position: &[f64; N]| Vector3::from_fn(|axis, _| position.get(axis).copied().unwrap_or(0.0));
        let positions: Vec<Vector3<f64>> = positions.iter().map(padded).collect();
        let finite = (0..3).flat_map(|axis| positions.iter().map(move |position| position[axis].is_finite()));
        require_finite("positions", finite, positions.len())?;
        let differ = positions.iter().any(|position| *position != positions[0]);
        require(differ, "the number of distinct positions", positions.len().min(1), "at least 2")?;
        require_range("the range of azimuths", &azimuths)?;
        require(
            azimuths.end - azimuths.start <= 360.0 + 1e-9,
            "the range of azimuths",
            format!("{azimuths:?}"),
            "at most 360° wide",
        )?;
        let centre = positions.iter().sum::<Vector3<f64>>() / positions.len() as f64;
        Ok(Self { positions: positions.iter().map(|position| position - centre).collect(), ranges: vec![azimuths] })
    }

    /// Makes the elevation, in degrees toward the z axis, a second parameter.
    ///
    /// # Errors
    /// If the range is empty or reaches beyond ±90°.
    pub fn with_elevation(self, elevations: Range<f64>) -> Result<Self, Error> {
        require_range("the range of elevations", &elevations)?;
        let upright = elevations.start >= -90.0 && elevations.end <= 90.0;
        require(upright, "the range of elevations", format!("{elevations:?}"), "within ±90°")?;
        Ok(Self { ranges: vec![self.ranges[0].clone(), elevations], ..self })
    }
}

/// The unit vector toward a source, and its derivatives by each angle in radians.
fn direction(angles: &[f64]) -> (Vector3<f64>, [Vector3<f64>; 2]) {
    let (sin, cos) = angles[0].to_radians().sin_cos();
    let (up, flat) = angles.get(1).map_or((0.0, 1.0), |elevation| elevation.to_radians().sin_cos());
    (vector![sin * flat, cos * flat, up], [vector![cos * flat, -sin * flat, 0.0], vector![-sin * up, -cos * up, flat]])
}

impl Family for SensorArray {
    fn samples(&self) -> usize {
        self.positions.len()
    }

    fn ranges(&self) -> Vec<Range<f64>> {
        self.ranges.clone()
    }

    fn atom(&self, parameters: &[f64], atom: &mut [Complex<f64>]) {
        let (toward, _) = direction(parameters);
        atom.iter_mut().zip(&self.positions).for_each(|(sample, position)| *sample = turn(position.dot(&toward)));
    }

    fn derivative(&self, parameters: &[f64], which: usize, derivative: &mut [Complex<f64>]) {
        let (toward, tangents) = direction(parameters);
        for (sample, position) in derivative.iter_mut().zip(&self.positions) {
            *sample =
                turn(position.dot(&toward)) * Complex::new(0.0, TAU.to_radians() * position.dot(&tangents[which]));
        }
    }

    fn wraps(&self, which: usize) -> bool {
        which == 0 && self.ranges[0].end - self.ranges[0].start >= 360.0 - 1e-9
    }
}
