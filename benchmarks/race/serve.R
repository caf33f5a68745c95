# The process in which an R package runs. worker.py describes the protocol, and exchange.py the files.

read_record <- function(directory) {
  index <- jsonlite::read_json(file.path(directory, "record.json"), simplifyVector = TRUE)
  record <- index$scalars
  for (name in names(index$shapes)) {
    shape <- index$shapes[[name]]
    values <- readBin(file.path(directory, name), "double", prod(shape))
    record[[name]] <- if (length(shape) == 1) values else aperm(array(values, rev(shape)))
  }
  if (!is.null(record$indptr)) {
    record$X <- Matrix::sparseMatrix(
      j = record$indices, p = record$indptr, x = record$data, dims = record$shape, index1 = FALSE
    )
  }
  record
}

write_record <- function(directory, record) {
  arrays <- lapply(record, as.array)
  for (name in names(arrays)) writeBin(as.numeric(aperm(arrays[[name]])), file.path(directory, name))
  index <- list(scalars = setNames(list(), character()), shapes = lapply(arrays, function(a) unname(dim(a))))
  jsonlite::write_json(index, file.path(directory, "record.json"))
}

reply <- function(...) {
  cat(jsonlite::toJSON(list(...), auto_unbox = TRUE, digits = NA), "\n")
  flush(stdout())
}

serve <- function(request) {
  name <- strsplit(request$entry, ":")[[1]]
  entries <- new.env()
  sys.source(file.path("benchmarks", "race", "entries", paste0(name[1], ".R")), entries)
  entry <- do.call(entries[[name[2]]], c(list(read_record(request$task)), request$options))
  # Reading the task leaves garbage that would be collected on the clock.
  gc()
  reply(started = TRUE)
  seconds <- Inf
  for (run in seq_len(request$runs)) {
    start <- Sys.time()
    result <- entry$fit()
    seconds <- min(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  reply(seconds = seconds)
  write_record(request$answer, entry$read_answer(result))
  reply(stored = TRUE)
}

requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1)) > 0) {
  tryCatch(
    suppressMessages(suppressWarnings(serve(jsonlite::parse_json(line)))),
    error = function(error) reply(error = conditionMessage(error))
  )
}
