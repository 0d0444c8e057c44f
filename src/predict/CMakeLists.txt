kshot_add_part(predict TORCH USES eval regions)
target_include_directories(kshot_predict PRIVATE ${PROJECT_SOURCE_DIR}/preprocess)
