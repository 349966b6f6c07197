//! The correlations of several signals that share a support.
//!
//! They live beside the [`Table`], whose own α is zero, or NaN for an atom out of the running. Only
//! the best atom's α is set, to the norm of its correlations, so that the path sees one signal.

use fearless_simd::Simd;

use super::path::Path;
use super::table::Table;
use super::tile::{Tile, deflate, import, load, store, width};
use crate::Scalar;
use crate::kernel::vector::energy_in;
use crate::kernel::{Buffer, Lanes, Leader, Real};

#[derive(Default)]
pub struct Joint<T: Scalar> {
    /// Tile by tile, one row for each signal.
    correlations: Buffer<T>,
    /// The correlations of each picked atom when it was picked, and then those of the best one.
    rows: Vec<T>,
    coordinates: Vec<T>,
}

impl<T: Scalar> Joint<T> {
    /// Starts from AᴴB, absorbs the newest pick given its Gram column, or with neither only looks
    /// again. Then finds the best atom.
    #[inline(always)]
    pub fn pass<S: Simd, const ORMP: bool>(
        &mut self,
        simd: S,
        start: Option<&[T]>,
        column: Option<&[T]>,
        table: &mut Table<T>,
        path: &Path<T>,
    ) {
        let (signals, width) = (path.goal.shape.signals, width::<S, T>());
        if let Some(correlations) = start {
            table.lay_out(correlations.len() / signals, 7);
            table.absorbed = 0;
            self.correlations.reuse(correlations.len());
        }
        let (index, stride) = (table.absorbed, table.stride);
        let (above, inverse_pivot) =
            if column.is_some() { path.triangle.column(index) } else { (&[][..], T::Part::default()) };
        self.coordinates.clear();
        if column.is_some() {
            self.coordinates.extend(self.rows[index * signals..][..signals].iter().map(|x| x.scale(inverse_pivot)));
            table.absorbed += 1;
        }

        let (mut leader, (mut data, depth)) = (Leader::new(simd), table.tiles::<S>(index + 1));
        let (mut rest, mut at) = (&mut self.correlations[..], 0);
        while let Some(mut tile) = Tile::<S, T, ORMP>::next(simd, &mut data, depth)
            && let Some(rows) = rest.split_off_mut(..signals * width)
        {
            if let Some(correlations) = start {
                tile.begin([Lanes::zero(simd); 2]);
                for (signal, row) in rows.chunks_exact_mut(width).enumerate() {
                    store(import(simd, &correlations[signal * stride + at..]), row);
                }
            }
            let mut power = tile.power();
            if let Some(column) = column {
                let mut columns = [import(simd, &column[at..])];
                tile.project(&mut columns, above.as_chunks().0);
                let overlaps = tile.record(index, columns[0], inverse_pivot);
                tile.absorb(overlaps, T::zero());
                for (row, &coordinate) in rows.chunks_exact_mut(width).zip(&self.coordinates) {
                    let mut pair = load(simd, row);
                    deflate(simd, &mut pair, overlaps, coordinate);
                    store(pair, row);
                    power = [pair[0].add_power(power[0]), pair[1].add_power(power[1])];
                }
            } else {
                for row in rows.chunks_exact(width) {
                    let pair = load(simd, row);
                    power = [pair[0].add_power(power[0]), pair[1].add_power(power[1])];
                }
            }
            tile.finish_with(power, &mut leader);
            at += width;
        }
        table.best = leader.best();

        let (best, parts) = (table.best.index, bytemuck::cast_slice(&self.correlations));
        let first = best / width * signals * width * T::PARTS + Lanes::<S, T>::split_position(best % width);
        self.rows.truncate(table.absorbed * signals);
        self.rows
            .extend((0..signals).map(|signal| Lanes::<S, T>::read_split(parts, first + signal * width * T::PARTS)));
        let norm = energy_in(simd, &self.rows[table.absorbed * signals..]).sqrt();
        table.exchange_correlation::<S>(best, T::from_real(Real::narrow(norm)));
    }

    /// Writes the coefficients of the path's atoms, signal by signal.
    pub fn solve(&mut self, path: &mut Path<T>) {
        let (len, signals) = (path.len(), path.goal.shape.signals);
        self.coordinates.clear();
        for (index, row) in self.rows.chunks(signals).take(len).enumerate() {
            let inverse_pivot = path.triangle.column(index).1;
            self.coordinates.extend(row.iter().map(|x| x.scale(inverse_pivot)));
        }
        path.triangle.solve_rows(&mut self.coordinates, signals);
        path.coefficients.resize(len * signals, T::zero());
        for (index, row) in self.coordinates.chunks(signals).enumerate() {
            row.iter().enumerate().for_each(|(signal, &x)| path.coefficients[signal * len + index] = x);
        }
    }
}
