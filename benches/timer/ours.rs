//! widemargin, with its default settings.

use std::hint::black_box;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use widemargin::{Classifier, Features, Kernel, Machine, Regressor, Report, SimdLevel, Svc, Svr};

use crate::case::Case;
use crate::data::Data;
use crate::runner::{Runner, machine_json};

pub struct Widemargin<'a> {
    x: Features<'a>,
    test: Features<'a>,
    checks_labels: bool,
    task: Task<'a>,
}

enum Task<'a> {
    Classes(Svc, Vec<i32>, Option<Classifier<i32>>),
    Targets(Svr, &'a [f64], Option<Regressor>),
}

impl<'a> Widemargin<'a> {
    pub fn new(case: &Case, training: &'a Data, test: &'a Data) -> Result<Self> {
        let is_wanted = |level: &SimdLevel| case.simd.as_ref().is_none_or(|it| it == level.name());
        let level = SimdLevel::available().find(is_wanted).context("no such instruction set")?;
        let kernel = case.gamma.map_or_else(Kernel::linear, Kernel::rbf);
        let task = match case.epsilon {
            None => {
                let svc =
                    Svc::new().kernel(kernel).c(case.c).simd(level).memory(case.memory_mb << 20);
                Task::Classes(svc, training.classes(), None)
            }
            Some(epsilon) => {
                let svr = Svr::new()
                    .kernel(kernel)
                    .c(case.c)
                    .epsilon(epsilon)
                    .simd(level)
                    .memory(case.memory_mb << 20);
                Task::Targets(svr, training.y(), None)
            }
        };
        Ok(Self { x: training.x(), test: test.x(), checks_labels: case.test.is_some(), task })
    }
}

impl Runner for Widemargin<'_> {
    fn fit(&mut self) -> Result<()> {
        match &mut self.task {
            Task::Classes(svc, y, model) => *model = Some(svc.fit(&self.x, y)?),
            Task::Targets(svr, y, model) => *model = Some(svr.fit(&self.x, y)?),
        }
        Ok(())
    }

    fn predict(&self) -> Result<()> {
        match &self.task {
            Task::Classes(.., model) => drop(black_box(fitted(model)?.predict(&self.test)?)),
            Task::Targets(.., model) => drop(black_box(fitted(model)?.predict(&self.test)?)),
        }
        Ok(())
    }

    fn predict_one(&self, row: usize) -> Result<()> {
        let row = self.test.row(row);
        black_box(match &self.task {
            Task::Classes(.., model) => f64::from(*fitted(model)?.predict_one(&row)?),
            Task::Targets(.., model) => fitted(model)?.predict_one(&row)?,
        });
        Ok(())
    }

    fn model(&self) -> Result<Value> {
        Ok(match &self.task {
            Task::Targets(.., model) => {
                let model = fitted(model)?;
                describe(model.report(), model.machines().collect())
            }
            Task::Classes(.., model) => {
                let model = fitted(model)?;
                let mut json = describe(model.report(), model.machines().collect());
                if self.checks_labels {
                    let (scores, labels) = (model.scores(&self.test)?, model.predict(&self.test)?);
                    let exact = scores.chunks(model.classes().len()).map(|row| model.class_of(row));
                    json["labels_are_exact"] = exact.eq(labels.iter().map(Some)).into();
                }
                json
            }
        })
    }
}

fn fitted<M>(model: &Option<M>) -> Result<&M> {
    model.as_ref().context("nothing is fitted yet")
}

fn describe(report: Report, machines: Vec<Machine<'_>>) -> Value {
    let terms = machines[0].support_vectors().map(|vector| (vector.row(), vector.coefficient()));
    let mut json = machine_json(terms, machines[0].bias());
    json["gap"] = json!(report.relative_gap());
    json["support_vectors"] =
        machines.iter().map(|machine| machine.support_vectors().len()).sum::<usize>().into();
    json
}
