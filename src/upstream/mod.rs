//! Where new versions and their published digests are found. Installing never comes here.
