//! The methods that every type of model has.

/// Defines the accessors on a type that has the method `trained`.
macro_rules! accessors {
    () => {
        /// Which of the five problems it solves.
        pub fn kind(&self) -> crate::Kind {
            self.trained().kind
        }

        /// Its machines. A classifier's are in the order that [`Multiclass`](crate::Multiclass) gives;
        /// any other model has one.
        pub fn machines(&self) -> impl ExactSizeIterator<Item = crate::Machine<'_>> {
            (0..self.trained().fits.len()).map(|index| self.machine(index))
        }

        /// One of the [machines](Self::machines). Every model has machine 0, except a classifier of a single class.
        ///
        /// # Panics
        /// If there is no such machine.
        pub fn machine(&self, index: usize) -> crate::Machine<'_> {
            assert!(index < self.trained().fits.len(), "there is no machine {index}");
            crate::Machine { trained: self.trained(), index }
        }

        /// Why the fit stopped, and how near the optimum it came.
        pub fn report(&self) -> crate::Report {
            self.trained().report()
        }

        /// The kernel, with the γ that it was trained with.
        pub fn kernel(&self) -> &crate::Kernel {
            &self.trained().kernel
        }

        /// The C that it was trained with, which is infinite for the hard margin. `None` if its kind has
        /// none, and if it was not trained here: LIBSVM's files do not record it.
        pub fn c(&self) -> Option<f64> {
            self.trained().objective?.c
        }

        /// The ν that it was trained with; `None` in the same cases as for [C](Self::c).
        pub fn nu(&self) -> Option<f64> {
            self.trained().objective?.nu
        }

        /// The loss that it was trained with; `None` if it came from a hyperplane or a LIBSVM file.
        pub fn loss(&self) -> Option<crate::Loss> {
            self.trained().objective.map(|objective| objective.loss)
        }

        /// Whether it was trained with a bias; `None` if it came from a hyperplane or a LIBSVM file.
        pub fn has_bias(&self) -> Option<bool> {
            self.trained().objective.map(|objective| objective.has_bias)
        }

        /// The penalty that it was trained with; `None` if it came from a hyperplane or a LIBSVM file.
        pub fn penalty(&self) -> Option<crate::Penalty> {
            self.trained().objective.map(|objective| objective.penalty)
        }

        /// The tolerance that it was trained with, which is also how near the margin's edge a row must be to
        /// count as on it. It is 1e-3 for the subgradient solver and LIBSVM's models, and 1e-9 for a model
        /// that is made from a hyperplane.
        pub fn tolerance(&self) -> f64 {
            self.trained().tolerance
        }

        /// How its decision values become predictions.
        pub fn rule(&self) -> &crate::Rule {
            &self.trained().rule
        }

        /// Whether it was trained with probabilities.
        pub fn has_probabilities(&self) -> bool {
            self.trained().calibration.is_some()
        }

        /// Whether it was read from a LIBSVM file that lacks its last line break. An editor may have dropped that,
        /// but a file that is truncated within its last support vector looks the same, and predicts wrongly.
        pub fn may_be_cut_short(&self) -> bool {
            self.trained().may_be_cut_short
        }

        /// The width of the training rows. LIBSVM's files do not record it: such a model has the width of
        /// its support vectors, and also takes wider rows.
        pub fn features(&self) -> usize {
            self.trained().support.width
        }

        /// If it was trained on a sparse text file, whether that counts columns from 0 or from 1. Later files
        /// must be read with the same base.
        pub fn index_base(&self) -> Option<crate::IndexBase> {
            self.trained().index_base
        }

        /// If it was trained on a table, the columns of that table. Later tables must be read with this schema.
        pub fn schema(&self) -> Option<&crate::Schema> {
            self.trained().schema.as_ref()
        }

        /// The scaling that it first applies to each row, if it was trained with a [scale](crate::Scale). Its
        /// support vectors, weights, margins and γ are in terms of the scaled features.
        pub fn scaling(&self) -> Option<&crate::Scaling> {
            self.trained().scaling.as_ref()
        }

        /// The training rows that are a support vector of any machine, in order. LIBSVM's files record
        /// them only under a precomputed kernel; otherwise these are the vectors' positions in the file.
        pub fn support_rows(&self) -> &[usize] {
            &self.trained().support.rows
        }

        /// The features of the [support rows](Self::support_rows); `None` under a precomputed kernel,
        /// and for a linear model that keeps only `w`.
        pub fn support_vectors(&self) -> Option<crate::Features<'_>> {
            self.trained().support.view()
        }
    };
}
pub(super) use accessors;

/// Defines the constructor, the accessors and `Debug` on a type whose only field is `trained`.
macro_rules! single_machine_model {
    ($type:ident) => {
        impl $type {
            #[doc(hidden)]
            pub fn new(trained: Trained) -> Self {
                Self { trained }
            }

            pub(super) fn trained(&self) -> &Trained {
                &self.trained
            }

            super::accessors::accessors!();
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.trained.finish_debug(&mut f.debug_struct(stringify!($type)))
            }
        }
    };
}
pub(super) use single_machine_model;
