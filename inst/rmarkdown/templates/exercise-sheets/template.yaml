name: Exercise sheets
description: A sheet for each student from your own data, the key, and the grade book from their typed answers.
create_dir: false
