kshot_add_part(preprocess USES store)
