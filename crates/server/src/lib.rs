//! kadmit's request pipeline, authorizer and controllers.
