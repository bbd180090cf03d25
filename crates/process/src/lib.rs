//! Running a program and seeing inside it.
