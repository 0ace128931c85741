logLevel: ERROR
