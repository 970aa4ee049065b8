// What the host's and the GPU's launchers both know of a stage. See launch.hpp.
#pragma once

#include "lanes/portable.hpp"
#include "parquetry/allocator.hpp"

namespace parquetry {

template <class Stage>
concept GroupStage = requires { typename Stage::Shared; };

template <class Stage>
void launch_on_gpu(const Stage& stage, uint32_t items, Stream stream);

}  // namespace parquetry
