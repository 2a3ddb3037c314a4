//! Renders kadmit's results and traces.
