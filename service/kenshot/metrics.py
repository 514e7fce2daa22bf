"""What the service tells Prometheus."""

from prometheus_client import Counter, Gauge, Histogram, Info

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

REQUESTS = Counter("kenshot_requests", "Requests answered.", ["operation", "status"])
REQUEST_SECONDS = Histogram(
    "kenshot_request_seconds", "Time to answer a request.", ["operation"], buckets=_SECONDS
)
STAGE_SECONDS = Histogram(
    "kenshot_stage_seconds", "Time in each stage, waiting included.", ["stage"], buckets=_SECONDS
)
QUERIES = Counter("kenshot_queries", "Pictures answered: labelled, unknown or error.", ["outcome"])
ENCODED = Counter("kenshot_queries_encoded", "Queries that each encoder has seen.", ["encoder"])
REJECTED_EARLY = Counter("kenshot_queries_glanced", "Queries settled by a stage that only rejects.")
UPLOADS = Gauge("kenshot_uploads_in_flight", "Requests with pictures that are being served.")
QUEUE_DEPTH = Gauge("kenshot_queue_depth", "Jobs waiting for a worker.")
WORKERS_REPLACED = Gauge("kenshot_workers_replaced", "Workers replaced since the start.")
CACHE_BYTES = Gauge("kenshot_cache_bytes", "Episodes' data held in this replica's memory.")
STORE_RISKS = Gauge("kenshot_store_risks", "Ways in which the store risks data; see /readyz.")
SERVICE = Info("kenshot", "The model, device, runtime, precision and store in use.")
