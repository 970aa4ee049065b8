#include "command_line.hpp"

int main(int argc, char** argv) { return parquetry::cli::run(argc, argv); }
