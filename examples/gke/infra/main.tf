resource "google_container_cluster" "ml" {
  name                     = "ml"
  project                  = "acme-ml"
  remove_default_node_pool = true
  initial_node_count       = 1
}

resource "google_container_node_pool" "training" {
  name    = "training"
  cluster = google_container_cluster.ml.id
  node_config {
    # Neither of these scopes can read a registry.
    oauth_scopes = ["logging-write", "monitoring"]
  }
}
