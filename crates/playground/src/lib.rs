//! The engine of the playground: kadmit's own crates behind one function, [`answer`], which the site calls in a worker.
//! It keeps nothing between calls, and reads no file: all that it knows is the text in the editor. `site/src/engine.ts`
//! has the same questions and answers as TypeScript types.

mod commands;
mod completion;
mod diagnostic;
mod editor;
mod question;
mod server;
mod trace;

pub use question::answer;
