//! A content-addressed store of blobs, nodes and trees.
